# A program of its own, which starts no thread and loads no driver, so that it can fork.
scoria_test(sandbox USES engine trust)
