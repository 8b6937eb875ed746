scoria_test(engine USES engine)
