"""Boxes that are cut by the image's edge or by an occluder. A cut is -1 on an axis's low side, 1 on its high side.

An occluder shows when the leading side of a moving box stalls at one place, the barrier, while the trailing side keeps
its speed. The object is then entering. It is emerging once its box lies beyond the barrier and its tail stalls.
"""

from __future__ import annotations

import math

from mottrack.boxes.kernels.model import NOISE, WANDER, WIDTH, X, Y
from mottrack.boxes.kernels.scene import EDGE_VOTES
from mottrack.compiled import kernel
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.core.records import Record
from mottrack.geometry.boxes import EDGE_PX, Box, is_on_edge

_LOW, _HIGH = range(2)
_ENTERING, _EMERGING = 1.0, 2.0
_STILL_SHARE = 0.1  # of the change in a box's size; a side that moves less is held by something
_STALL_SIZES = 0.06  # a side that stays this near to one place has stalled: twice the least noise
_WHOLE = 0.9  # of the object's size; a larger box is not cut
_SPEED_SLACK = 1.5  # the factor by which the trailing side's speed may differ from the object's
_ACROSS_SHARE = 0.25  # of the shrinkage, which the other axis may show. More is a box that recedes or changes pose


@kernel
def side_of(box: Box, axis: int, direction: float) -> float:
    return box[axis] + direction * box[WIDTH + axis] / 2


@kernel
def edge_cut(memory: Record, box: Box, axis: int) -> float:
    cut = 0.0
    for end in (_LOW, _HIGH):
        direction = 2.0 * end - 1
        is_known = memory.edge_votes[axis, end] >= EDGE_VOTES
        if is_known and is_on_edge(side_of(box, axis, direction), box[WIDTH + axis], memory.edges[axis, end]):
            cut += direction
    return cut


@kernel
def learn_edges(memory: Record, last: Box, box: Box) -> None:
    """An edge is the outermost place that boxes reach, if a side stays there while the opposite side moves."""
    for axis in (X, Y):
        for end in (_LOW, _HIGH):
            direction = 2.0 * end - 1
            side = side_of(box, axis, direction)
            beyond = direction * (side - memory.edges[axis, end])
            if beyond > EDGE_PX:
                memory.edges[axis, end] = side
                memory.edge_votes[axis, end] = 0.0
            elif beyond >= -EDGE_PX:
                moved = abs(side - side_of(last, axis, direction))
                memory.edge_votes[axis, end] += moved < _STILL_SHARE * abs(box[WIDTH + axis] - last[WIDTH + axis])


@kernel
def has_left(memory: Record, box: Box, slack_px: float) -> bool:
    """Whether the box is wholly beyond a known edge."""
    for axis in (X, Y):
        for end in (_LOW, _HIGH):
            direction = 2.0 * end - 1
            is_beyond = direction * (side_of(box, axis, -direction) - memory.edges[axis, end]) > -slack_px
            if is_beyond and memory.edge_votes[axis, end] >= EDGE_VOTES:
                return True
    return False


@kernel
def occluder_cut(state: Record, box: Box, axis: int) -> float:
    """The side of this box that the track's occluder cuts, or 0."""
    size = state.axes[WIDTH + axis, VALUE]
    if state.occlusion[axis] == 0 or box[WIDTH + axis] > _WHOLE * size:
        return 0.0
    heading, reach = state.heading[axis], _STALL_SIZES * size
    trailing_beyond = heading * (side_of(box, axis, -heading) - state.barrier[axis])
    if state.occlusion[axis] == _EMERGING:
        return -heading if abs(trailing_beyond) < reach else 0.0
    if abs(side_of(box, axis, heading) - state.barrier[axis]) < reach:
        return heading
    return -heading if trailing_beyond > -reach else 0.0


@kernel
def watch_for_occluder(state: Record, model: Record, scene: Record, box: Box, axis: int) -> None:
    """Take a confirmed track's box, after the filter has. Where it shows an occluder, restore the size and speed."""
    if state.occlusion[axis]:
        _follow_occlusion(state, box, axis)
        return
    if state.cut[axis]:  # by what is taken for the image's edge, which the object may yet come out beyond
        _begin_occlusion(state, box, axis, state.cut[axis])
        return
    size, heading = state.axes[WIDTH + axis, VALUE], state.heading[axis]
    has_moved = abs(side_of(box, axis, heading) - state.barrier[axis]) > _STALL_SIZES * size
    if heading == 0 or has_moved:
        state.heading[axis] = math.copysign(1.0, state.axes[axis, RATE])
        state.barrier[axis] = side_of(box, axis, state.heading[axis])
        state.stall_size[axis, X], state.stall_size[axis, Y] = state.axes[WIDTH, VALUE], state.axes[WIDTH + Y, VALUE]
        state.stall_speed[axis] = abs(state.axes[axis, RATE])
        state.stall_s[axis] = 0.0
        return

    state.stall_s[axis] += state.gap_s
    whole = state.stall_size[axis, axis]
    if box[WIDTH + axis] > _WHOLE * whole:
        return
    shrinkage = 1 - box[WIDTH + axis] / whole
    across = abs(1 - box[WIDTH + 1 - axis] / state.stall_size[axis, 1 - axis])
    expected = state.stall_speed[axis] * state.stall_s[axis] / whole
    by_chance = 2 * scene.variances[WIDTH + axis, NOISE]
    by_chance += scene.variances[WIDTH + axis, WANDER] * scene.pace * state.stall_s[axis]
    is_clear = shrinkage**2 > model.occlusion_sigmas**2 * by_chance and across < _ACROSS_SHARE * shrinkage
    if is_clear and expected / _SPEED_SLACK < shrinkage < expected * _SPEED_SLACK:
        _begin_occlusion(state, box, axis, heading)
        state.seen[axis] = state.axes[axis, VALUE] = side_of(box, axis, -heading) + heading * whole / 2
        state.seen[WIDTH + axis] = state.axes[WIDTH + axis, VALUE] = whole
        state.axes[axis, RATE] = heading * state.stall_speed[axis]
        state.axes[WIDTH + axis, RATE] = 0.0
        state.probed = 0.0


@kernel
def _begin_occlusion(state: Record, box: Box, axis: int, heading: float) -> None:
    state.occlusion[axis] = _ENTERING
    state.cut[axis] = state.heading[axis] = heading
    state.barrier[axis] = side_of(box, axis, heading)


@kernel
def _follow_occlusion(state: Record, box: Box, axis: int) -> None:
    heading, is_entering = state.heading[axis], state.occlusion[axis] == _ENTERING
    spans_barrier = side_of(box, axis, -1.0) < state.barrier[axis] < side_of(box, axis, 1.0)
    if is_entering and state.cut[axis] == -heading and not spans_barrier:
        state.occlusion[axis] = _EMERGING
        state.barrier[axis] = side_of(box, axis, -heading)
    elif state.cut[axis] == 0 and not (is_entering and spans_barrier):  # a long object shows on both sides
        state.occlusion[axis] = state.heading[axis] = 0.0
