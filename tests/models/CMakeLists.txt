scoria_test(models USES models)
