scoria_test(chat USES text)
