scoria_test(cpu USES cpu selftest)
