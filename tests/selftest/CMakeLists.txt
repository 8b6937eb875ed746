scoria_test(selftest USES cpu selftest)
