scoria_layer(api USES engine text trust)
