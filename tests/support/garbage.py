import gc


def collect_and_freeze():
    """Spares later collections what is alive now. Looking through every module and word list takes half a second."""
    gc.collect()
    gc.freeze()
