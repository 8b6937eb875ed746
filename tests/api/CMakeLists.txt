scoria_test(api USES api)
