scoria_test(base USES base)
