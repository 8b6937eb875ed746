scoria_test(trust USES trust)
