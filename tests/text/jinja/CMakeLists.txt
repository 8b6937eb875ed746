scoria_test(jinja USES text)
