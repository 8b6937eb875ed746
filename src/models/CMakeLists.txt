scoria_layer(models USES graph formats)
