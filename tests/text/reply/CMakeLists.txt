scoria_test(reply USES text)
