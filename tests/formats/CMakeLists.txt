scoria_test(formats USES formats)
