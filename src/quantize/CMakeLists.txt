scoria_layer(quantize USES models text trust)
scoria_share_headers(scoria_quantize scoria_headers)
