scoria_layer(quantize USES models text trust)
