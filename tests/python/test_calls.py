import array
import inspect
import pickle

import numpy as np
import pytest

import runnel

from support import assert_same, cases, pick, random_array, random_shape, scattered

MODULE = runnel.compile("""
    typedef struct Body { float3 position; float mass; int id; } Body;
    kernel void saxpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }
    kernel void shift(int by, int x<>, out int r<>) { r = x + by; }
    kernel void grow(double x<>, long n, out double r<>) { r += x * n; }
    kernel void odd_only(int x<>, out int r<>) { if (x % 2 == 0) discard; r = x; }
    kernel void both(float x<>, out float twice<>, out float thrice<>) { twice = 2 * x; thrice = 3 * x; }
    kernel void turn(float3x3 m, float3 by, float3 p<>, out float3 r<>) { r = mul(m, p) + by; }
    kernel void move(Body push, Body b<>, out Body r<>) {
      r = b;
      r.position += push.position;
      r.id += push.id;
    }
    kernel void square(float2 z<>, out float2 r<>) { r = cmul(z, z); }
    kernel void weigh(const float w[2][3], float table[], int i<>, out float r<>) { r = w[1][i] * table[i]; }
    kernel void place(out int r<>) { r = instance().x; }
    kernel void deposit(int cell<>, int mass<>, out int grid[]) { grid[cell] += mass; }
    kernel void above(float least, float v<>, vout[1] float r<>) { if (v > least) { r = v; push(r); } }
    kernel void summary(float v<>, reduce(+) float total<>, reduce(max) float top<>) { total = v; top = v; }
    reduce void total(float v<>, reduce float t<>) { t += v; }
""")
BODY = np.dtype([("position", "f4", 3), ("mass", "f4"), ("id", "i4")])


def floats(*values):
    return np.array(values, np.float32)


def test_any_mix_of_streams_and_arrays(device, rng):
    def given(values, is_output=False):
        forms = [device.upload, np.array, lambda a: np.array(a, order="F"), lambda a: scattered(rng, a)]
        forms += [] if is_output else [lambda a: a.astype(np.float64), np.ndarray.tolist]
        return pick(rng, forms)(values)

    for case in cases(30):
        shape = random_shape(rng)
        x, y = random_array(rng, shape, "f4"), random_array(rng, shape[rng.integers(len(shape) + 1) :], "f4")
        r = given(np.zeros(shape, np.float32), is_output=True)
        values = [pick(rng, [3, 3.0, np.float32(3), np.int8(3), np.array(3.0)]), given(x), given(y), r]
        split = rng.integers(5)
        assert MODULE.saxpy(*values[:split], **dict(list(zip("axyr", values, strict=True))[split:])) is None
        np.testing.assert_array_equal(np.array(r), 3 * x + y, f"case {case}")


@pytest.mark.parametrize("size", [6, 100_000])
@pytest.mark.usefixtures("device")
def test_arrays_may_overlap_and_keep_unwritten_elements(size):
    values = np.arange(size, dtype=np.int32)
    MODULE.shift(1, values, values)
    MODULE.shift(10, values[:-1], values[1:])
    np.testing.assert_array_equal(values, [1, *range(11, size + 10)])
    kept = np.full(size, -1, np.int32)
    MODULE.odd_only(np.arange(size), kept)
    np.testing.assert_array_equal(kept, np.where(np.arange(size) % 2, np.arange(size), -1))


def test_numpys_defaults_just_work(device):
    sums = np.ones(3)
    MODULE.grow(np.arange(3), 2**40, sums)
    assert sums.tolist() == [1, 1 + 2**40, 1 + 2**41]
    assert_same(MODULE.shift(np.int64(1), device.upload([1, 2])), np.array([2, 3], np.int32))
    assert_same(MODULE.saxpy(0.5, np.empty((0, 3)), 1), np.empty((0, 3), np.float32))
    assert_same(MODULE.saxpy(0.5, np.array(4.0), True), np.float32(3))
    assert_same(
        MODULE.saxpy(device.upload(2, np.float32), np.broadcast_to(floats(1), 2), [0.1, 0]), floats(2.1, 2)
    )
    buffer = array.array("f", [0, 0])
    MODULE.saxpy(1, [1, 2], 1, buffer)
    assert buffer.tolist() == [2, 3]
    swapped = np.zeros(2, ">f4")
    MODULE.saxpy(1, [1, 2], 1, swapped)
    assert swapped.tolist() == [2, 3]


def test_rounding_warns_at_the_callers_line(cpu):
    for x in (np.array([0.1]), cpu.upload([0.1]), np.array([2**24 + 1])):
        with pytest.warns(
            runnel.PrecisionWarning, match=r"argument 2 \('x'\).* is rounded to float32"
        ) as caught:
            MODULE.saxpy(1, x, 0)
        assert caught[0].filename == __file__


def test_vectors_matrices_and_complex_numbers(device, rng):
    m, points = random_array(rng, (3, 3), "f4"), random_array(rng, (2, 5, 3), "f4")
    expected = points @ m.T + floats(1, 2, 3)
    for form in (np.asfortranarray, device.upload, lambda a: device.upload(a, runnel.float3)):
        result = form(np.zeros_like(points))
        MODULE.turn(m, (1, 2, 3), form(points), result)
        np.testing.assert_array_equal(np.array(result), expected)
    assert_same(MODULE.turn(m.tolist(), floats(1, 2, 3), points), expected)
    z = random_array(rng, 4, "complex128")
    assert_same(MODULE.square(z), (z * z).astype(np.complex64))


@pytest.mark.usefixtures("device")
def test_structs():
    packed = np.dtype([("position", "f8", 3), ("mass", "u1"), ("id", "i8")])
    bodies, moved = np.array([((1, 2, 3), 4, 5), ((6, 7, 8), 9, 10)], packed), np.zeros(2, BODY)
    MODULE.move(((1, 0, 0.5), 0, 1), bodies, moved)
    assert moved["position"].tolist() == [[2, 2, 3.5], [7, 7, 8.5]]
    assert (moved["mass"].tolist(), moved["id"].tolist()) == ([4, 9], [6, 11])
    assert MODULE.move(moved[0], moved).numpy()["id"].tolist() == [12, 17]


def test_results_that_are_left_out_are_returned(device):
    x = device.upload(floats(3, -1, 4, 1).reshape(2, 2))
    twice, thrice = MODULE.both(x)
    assert (twice + thrice).tolist() == [[15, -5], [20, 5]]
    assert_same(MODULE.above(1, x), floats(3, 4))
    assert [float(result) for result in MODULE.summary(x)] == [7, 4]
    assert_same(MODULE.total(x), np.float32(7))
    rows = np.zeros(2, np.float32)
    MODULE.total(x, rows)
    assert rows.tolist() == [2, 5]


@pytest.mark.usefixtures("device")
def test_arrays_for_constant_arrays_gathers_and_scatters():
    assert MODULE.weigh([[0, 0, 0], [1, 2, 3]], [10, 20, 30], [2, 0]).tolist() == [90, 10]
    grid = np.array([100, 0, 0], np.int32)
    MODULE.deposit([0, 2, 2], [1, 2, 3], grid)
    assert grid.tolist() == [101, 0, 5]


@pytest.mark.usefixtures("device")
def test_launch_options():
    r, written = np.full(4, -1, np.int32), np.zeros(4, np.uint32)
    MODULE.place.over([1], [3])(r)
    assert r.tolist() == [-1, 1, 2, -1]
    MODULE.shift.with_options(resize=True, mask=[True, False, False, False], written=written)(0, [7, 8], r)
    assert (r.tolist(), written.tolist()) == ([-1, 7, 8, 8], [0, 1, 1, 1])


def test_a_kernel_can_name_its_backend(gl, cpu):
    assert MODULE.shift.on("fragment")(1, gl.upload([1], np.int32)).tolist() == [2]
    with pytest.raises(runnel.Error, match="fragment"):
        MODULE.shift.on("fragment")(1, cpu.upload([1], np.int32))


SHARED = np.zeros(3, np.float32)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: MODULE.saxpy(1, [1], [1], np.zeros(1)), "writes float32, but was given float64"),
        (lambda: MODULE.saxpy(1, [1], [1], runnel.zeros(1)), r"dtype=np\.float32"),
        (lambda: MODULE.saxpy(1, [1], [1], [0.0]), "a list cannot be written"),
        (lambda: MODULE.saxpy(1, [1], [1], np.frombuffer(bytes(4), "f4")), "read-only"),
        (lambda: MODULE.saxpy(1, [1], [1], np.lib.stride_tricks.as_strided(SHARED, [2], [0])), "broadcast"),
        (lambda: MODULE.both([1, 2], SHARED[:2], SHARED[1:]), "overlaps"),
        (lambda: MODULE.saxpy(1e39, [1], [1]), "does not fit float32"),
        (lambda: MODULE.saxpy(1, np.array([1e39]), [1]), "does not fit float32"),
        (lambda: MODULE.saxpy(1, [1j], [1]), "it takes float"),
        (lambda: MODULE.saxpy("1", [1], [1]), "was given <U1"),
        (lambda: MODULE.saxpy([1, 2], [1], [1]), "takes 1 number"),
        (lambda: MODULE.shift(1.0, [1]), "fractions"),
        (lambda: MODULE.shift(2**31, *[runnel.zeros(1, np.int32)] * 2), "2147483648"),
        (lambda: MODULE.shift(2**70, [1]), "beyond 64 bits"),
        (lambda: MODULE.shift(1, np.array([2**31])), "2147483648 does not fit int32"),
        (lambda: MODULE.shift(1, runnel.full(1, -(2**40))), "does not fit int32"),
        (lambda: MODULE.shift(1, [1], None, 2), "takes 3 arguments"),
        (lambda: MODULE.shift(1, [1], z=2), "no parameter 'z'"),
        (lambda: MODULE.shift(1, [1], by=2), "'by' twice"),
        (lambda: MODULE.shift(x=[1]), "needs an argument for 'by'"),
        (lambda: MODULE.place(), "no input gives its shape"),  # noqa: PLW0108
        (lambda: MODULE.turn(np.eye(3), (0, 0, 0), np.zeros((3, 2))), "last axis needs 3"),
        (lambda: MODULE.move(np.zeros((), BODY), np.zeros((1, 5))), "structured dtype"),
        (lambda: MODULE.weigh(np.zeros((3, 2)), [1], [0]), r"extents \(2, 3\)"),
        (lambda: MODULE.above(0, [1], SHARED), "a vout is returned"),
        (lambda: MODULE.saxpy(1, [1, 2], [1, 2], SHARED), "shape"),
    ],
)
@pytest.mark.usefixtures("cpu")
def test_a_bad_call_says_why(misuse, message):
    with pytest.raises(runnel.ArgumentError, match=message):
        misuse()
    assert not SHARED.any()


def test_errors_and_warnings_keep_the_line_and_caret():
    with pytest.raises(runnel.CompileError) as caught:
        runnel.compile("kernel void f(float a<>, out float r<>) {\n  r = missing;\n}", name="f.br")
    lines = str(caught.value).splitlines()
    quoted = next(at for at, line in enumerate(lines) if "r = missing;" in line)
    assert lines[0].startswith("f.br:2:7")
    assert lines[quoted + 1].index("^") == lines[quoted].index("missing")
    with pytest.warns(runnel.CompileWarning, match=r"(?s)r == a;.*\^"):
        runnel.compile("kernel void f(float a<>, out float r<>) { r = 0; r == a; }")


@pytest.mark.usefixtures("cpu")
def test_files_options_and_specialisation(tmp_path):
    (tmp_path / "scale.br").write_text("""
        #include "bias.brh"
        extern typedef T;
        extern const int kFactor;
        extern kernel T combine(T a, T b);
        kernel void scale(T x<>, out T r<>) { r = combine(x * kFactor, BIAS + EXTRA); }""")
    generic = runnel.compile_file(
        tmp_path / "scale.br",
        defines={"EXTRA": 1},
        resolver=lambda path: "#define BIAS 10\n" if path.endswith("bias.brh") else None,
    )
    add = runnel.compile("kernel double add(double a, double b) { return a + b; }").add
    module = generic.specialise(T=np.float64, kFactor=3, combine=add)
    runnel.save_module(tmp_path / "saved", module)
    for kernel in (
        module.scale,
        runnel.load_module(tmp_path / "saved").scale,
        pickle.loads(pickle.dumps(module.scale)),
    ):
        assert_same(kernel([1, 2**40]), [14.0, 3 * 2**40 + 11])
    with pytest.raises(runnel.ArgumentError, match="as a uint2"):
        generic.specialise(T=np.int64)
    with pytest.raises(ZeroDivisionError):
        runnel.compile('#include "x.brh"', resolver=lambda _: 1 // 0)


def test_a_module_describes_itself():
    assert list(inspect.signature(MODULE.saxpy).parameters) == ["a", "x", "y", "r"]
    assert [p.dtype.shape for p in MODULE.turn.parameters] == [(3, 3), (3,), (3,), (3,)]
    assert "deposit" in dir(MODULE)
    with pytest.raises(AttributeError, match="absent"):
        _ = MODULE.absent


def test_a_failed_launch_raises_at_the_read(gl):
    if "loop" not in " ".join(gl.info.quirks):
        pytest.skip("this driver does not end long loops, which is how the test makes a launch fail")
    spin = runnel.compile(
        "kernel void f(int n, out uint r<>) { while (n-- > 0) r = (r ^ (r >> 7)) * 77u + 1u; }"
    ).f
    result = gl.upload([5], np.uint32)
    spin(2**30, result)
    with pytest.raises(runnel.LaunchError):
        result.numpy()
    assert "<" in repr(result)
    result.fill(1)
    assert result.tolist() == [1]
