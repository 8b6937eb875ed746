scoria_test(quantize USES quantize)
