scoria_layer(graph USES quant)
