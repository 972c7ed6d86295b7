"""The ten workloads with Runnel's Python package: the kernels of workloads/, and the same calls in Python."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import runnel

from harness import (
    BINNING_SIDE,
    CABLE_DT,
    CABLE_STEPS,
    CG_ITERATIONS,
    GRADE_SATURATION,
    HEAT_STEPS,
    LBM_STEPS,
    PARTICLES_VIEW,
    Array,
    Job,
    run_program,
)

WORKLOADS_FOLDER = Path(__file__).resolve().parent.parent / "workloads"


def kernels_of(workload: str) -> runnel.Module:
    [source] = re.findall(
        r'kKernels\[\] = R"\((.*?)\)";', (WORKLOADS_FOLDER / f"{workload}.hpp").read_text(), re.S
    )
    return runnel.compile(source)


def job(
    work: Callable[[float], None], results: Sequence[runnel.Stream], reset: Callable[[], None] = lambda: None
) -> Job:
    """The temporaries of `work` are gone before the device finishes, as they are in C++."""
    finish = runnel.default_device().finish

    def finished_work(parameter: float) -> None:
        work(parameter)
        finish()

    def finished_reset() -> None:
        reset()
        finish()

    return Job(finished_work, lambda: [stream.numpy() for stream in results], finished_reset)


def upload(values: Array, dtype: np.typing.DTypeLike = np.float32) -> runnel.Stream:
    return runnel.default_device().upload(values, dtype)


def harris(picture: Array) -> Job:
    module, image = kernels_of("harris"), upload(picture)
    strength = runnel.zeros_like(image)

    def work(sensitivity: float) -> None:
        gx, gy = runnel.zeros_like(image), runnel.zeros_like(image)
        tensor, total = runnel.zeros(picture.shape, runnel.float3), runnel.zeros(picture.shape, runnel.float3)
        module.sobel(image, gx, gy)
        module.products(gx, gy, tensor)
        module.window(tensor, total)
        module.response(sensitivity, total, strength)

    return job(work, [strength])


def heat(start: Array) -> Job:
    diffuse = kernels_of("heat").diffuse
    u, spare = runnel.zeros_like(start), runnel.zeros_like(start)

    def work(alpha: float) -> None:
        for _ in range(HEAT_STEPS // 2):
            diffuse(alpha, u, spare)
            diffuse(alpha, spare, u)

    return job(work, [u], lambda: u.upload(start))


def grade(photo: Array) -> Job:
    module, source = kernels_of("grade"), upload(photo, runnel.uchar3)
    target = runnel.zeros_like(source)

    def work(contrast: float) -> None:
        ycc = runnel.zeros_like(source)
        module.to_ycbcr(source, ycc)
        module.stretch(contrast, GRADE_SATURATION, ycc, ycc)
        module.to_rgb(ycc, target)

    return job(work, [target])


def particles(start: Array) -> Job:
    module, view = kernels_of("particles"), upload(PARTICLES_VIEW, runnel.float4)
    state, vertices = runnel.zeros(len(start), (np.float32, 6)), runnel.zeros((len(start), 3), np.float32)

    def work(dt: float) -> None:
        module.advance(dt, state, state)
        module.project(view, state, vertices)

    return job(work, [state, vertices], lambda: state.upload(start))


def softmax(scores: Array) -> Job:
    module, logits = kernels_of("softmax"), upload(scores)
    probabilities = runnel.zeros_like(logits)

    def work(sharpness: float) -> None:
        e = runnel.zeros_like(logits)
        module.exponentiate(sharpness, logits, logits.max(-1), e)
        module.share(e, e.sum(-1), probabilities)

    return job(work, [probabilities])


def cg(right_side: Array) -> Job:
    module, b = kernels_of("cg"), upload(right_side)
    x, r, p, q = (runnel.zeros_like(b) for _ in range(4))

    def work(diagonal: float) -> None:
        x.fill(0)
        r[...] = p[...] = b
        rr = float(runnel.vdot(r, r))
        for _ in range(CG_ITERATIONS):
            module.apply(diagonal, p, q)
            alpha = rr / float(runnel.vdot(p, q))
            runnel.axpy(alpha, p, x)
            runnel.axpy(-alpha, q, r)
            previous, rr = rr, float(runnel.vdot(r, r))
            module.redirect(rr / previous, r, p, p)

    return job(work, [x])


def cable(start: Array) -> Job:
    module = kernels_of("cable")
    voltage, spare, recovery = (runnel.zeros_like(start) for _ in range(3))

    def work(stimulus: float) -> None:
        now, later = voltage, spare
        for _ in range(CABLE_STEPS):
            module.excite(CABLE_DT, stimulus, now, recovery, later)
            module.recover(CABLE_DT, later, recovery, recovery)
            now, later = later, now

    def reset() -> None:
        voltage.upload(start)
        recovery.fill(0)

    return job(work, [voltage, recovery], reset)


def binning(*arrays: Array) -> Job:
    module, (x, y, values) = kernels_of("binning"), map(upload, arrays)
    means = runnel.zeros(BINNING_SIDE**2, np.float32)

    def work(zoom: float) -> None:
        cells, totals = runnel.zeros_like(x, np.int32), runnel.zeros_like(means)
        module.locate(zoom, BINNING_SIDE, x, y, cells)
        runnel.scatter(values, cells, totals, "sum")
        module.average(totals, runnel.bincount(cells, length=len(means), dtype=np.uint32), means)

    return job(work, [means])


def warp(picture: Array, flow_field: Array, curve: Array) -> Job:
    module, image, flow, knots = (
        kernels_of("warp"),
        upload(picture),
        upload(flow_field, runnel.float2),
        upload(curve),
    )
    result = runnel.zeros_like(image)

    def work(amount: float) -> None:
        module.displace(amount, image, flow, result)
        module.tone(knots, result, result)

    return job(work, [result])


def lbm(start: Array) -> Job:
    advance = kernels_of("lbm").advance
    f, g = [runnel.zeros_like(field) for field in start], [runnel.zeros_like(field) for field in start]

    def work(omega: float) -> None:
        for _ in range(LBM_STEPS // 2):
            advance(omega, *f, *g)
            advance(omega, *g, *f)

    def reset() -> None:
        for stream, field in zip(f, start, strict=True):
            stream.upload(field)

    return job(work, f, reset)


if __name__ == "__main__":
    run_program([harris, heat, grade, particles, softmax, cg, cable, binning, warp, lbm])
