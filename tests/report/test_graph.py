import numpy as np

from kineme.report.graph import draw_graph


def test_steps_forward_pass_above_and_steps_back_below():
    counts = np.array([[0, 0, 2], [7, 0, 3], [0, 1, 0]])
    drawing = draw_graph(counts, np.array([0, 9, 0]), np.array([5, 0, 4]), order=[1, 0, 2])
    x = {node.skill: node.x for node in drawing.nodes}
    arcs = {arc.times: arc for arc in drawing.arcs}

    assert [node.skill for node in drawing.nodes] == [None, 1, 0, 2, None]
    assert sorted(arcs) == [1, 2, 3, 4, 5, 7, 9]
    assert arcs[7].x == (x[1] + x[0]) / 2
    assert arcs[3].x == arcs[1].x == x[0]
    assert drawing.top < arcs[3].y < 0 < arcs[1].y < drawing.top + drawing.height


def test_a_dense_graph_keeps_its_commonest_steps():
    counts = np.arange(1, 401).reshape(20, 20)
    drawing = draw_graph(counts, np.zeros(20, int), np.zeros(20, int), range(20))
    assert sorted(arc.times for arc in drawing.arcs) == list(range(drawing.hidden + 1, 401))
    assert drawing.hidden > 0
