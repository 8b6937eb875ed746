scoria_test(hub USES hub)
