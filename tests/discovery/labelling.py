from dataclasses import replace

import numpy as np

from kineme.discovery import discover


def segments(demos, **options):
    model = discover(demos, **options)
    return [s for demo in demos for s in model.label(demo, options.get("examples", ())).segments]


def rows(found):
    return [(s.demo, s.start, s.stop, s.skill) for s in found]


def extended(demo, channels, values):
    return replace(
        demo, channels=(*demo.channels, *channels), values=np.column_stack([demo.values, values])
    )
