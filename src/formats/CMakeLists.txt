scoria_layer(formats USES quant)
