scoria_test(server USES server)
