scoria_test(graph USES graph)
