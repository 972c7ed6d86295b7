import numpy as np
import pytest

import runnel

from support import assert_same

RESIZE = runnel.compile("""
    kernel void resize(image2d source, out image2d target) {
      int2 pixel = instance().xy;
      write(target, pixel, sample(source, (pixel + 0.5) / extentof(target).xy, LINEAR | CLAMP));
    }""").resize


@pytest.mark.usefixtures("device")
def test_images_convert_between_formats():
    bitmap = np.array([[[0, 0, 0], [0, 0, 255]]] * 2, np.uint8)
    target = runnel.Image.zeros((1, 1), srgb=True)
    RESIZE(runnel.Image(bitmap, "bgr", srgb=True), target)
    assert target.numpy().tolist() == [[[188, 0, 0, 255]]]
    result = np.zeros((1, 1, 3), np.float32)
    RESIZE(bitmap, result)
    assert result.tolist() == [[[0, 0, 0.5]]]


@pytest.mark.usefixtures("cpu")
def test_pictures_are_saved_opened_and_shown(tmp_path, rng):
    pixels = rng.integers(256, size=(4, 5, 3), dtype=np.uint8)
    image = runnel.Image(pixels, "bgr")
    image[:1].fill((1, 0, 0, 1))
    pixels[:1] = (0, 0, 255)
    image.save(tmp_path / "saved.png")
    (tmp_path / "shown.png").write_bytes(image._repr_png_())
    for name in ("saved.png", "shown.png"):
        np.testing.assert_array_equal(runnel.Image.open(tmp_path / name).numpy(), pixels[..., ::-1])
    assert_same(image.stream // 2, pixels // 2)
    with pytest.warns(runnel.PrecisionWarning, match="clamp"):
        runnel.Image(np.full((1, 1), 2, np.float32)).save(tmp_path / "grey.png")
    with pytest.raises(runnel.FileError, match="absent"):
        runnel.Image.open(tmp_path / "absent.png")


@pytest.mark.usefixtures("gl")
def test_raw_shaders():
    fragment = runnel.compile_shader(
        "fragment",
        """uniform sampler2D source; uniform mat2 m; in vec2 uv; out vec2 colour;
           void main() { colour = m * texture(source, uv).xy; }""",
    )
    result = np.zeros((1, 1, 2), np.float32)
    texture = runnel.Sampled(np.array([[[1, 0], [3, 2]]], np.float32), linear=True)
    fragment(source=texture, m=[[1, 10], [0, 1]], colour=result)
    assert result.tolist() == [[[12, 1]]]

    compute = runnel.compile_shader(
        "compute",
        """layout(local_size_x = 1) in; uniform Block { int by; } block; buffer Data { ivec3 data[]; };
           void main() { data[gl_GlobalInvocationID.x] += block.by; }""",
    )
    data = np.zeros((3, 3), np.int32)
    compute.over(2)({"block.by": 4}, data=data)
    assert data.tolist() == [[4] * 3, [4] * 3, [0] * 3]
    with pytest.raises(runnel.ArgumentError, match="no single parameter 'absent'"):
        compute(absent=1)
    with pytest.raises(runnel.CompileError, match="oops"):
        runnel.compile_shader("compute", "void main() { oops; }")


def test_borrowing_needs_a_context():
    with pytest.raises(runnel.DeviceError, match="context"):
        runnel.gl.borrow_context()


def test_sharing_with_moderngl():
    moderngl = pytest.importorskip("moderngl", reason="moderngl comes with tools/check --python")
    with moderngl.create_context(standalone=True, backend="egl") as context:
        device = runnel.gl.borrow_context()
        buffer, texture = context.buffer(np.arange(6, dtype="f4")), context.texture((2, 1), 4)
        points = runnel.gl.wrap_buffer(device, buffer, 2, runnel.float3)
        pixels = runnel.gl.wrap_texture(device, texture, (runnel.unorm8, 4))
        points *= 2
        runnel.Image(pixels).fill((1, 0, 0, 1))
        with runnel.gl.released(points, pixels):
            assert np.frombuffer(buffer.read(), "f4").tolist() == [0, 2, 4, 6, 8, 10]
            assert list(texture.read()) == [255, 0, 0, 255] * 2
            buffer.write(np.ones(6, "f4"))
            with pytest.raises(runnel.ArgumentError, match="released"):
                points.numpy()
        assert float(points.sum()) == 6
        own = device.upload(np.array([[1, 2]], np.float32)) * 3
        drawn = context.external_texture(runnel.gl.as_texture(own), (2, 1), 1, 0, "f4")
        assert np.frombuffer(drawn.read(), "f4").tolist() == [3, 6]
        assert runnel.gl.as_vertex_buffer(points).stride == 12
