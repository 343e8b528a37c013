"""The builtins that need the runtime: printf and images."""

import numpy as np

import lanewise


def test_printf(capsys):
    shader = lanewise.compile(r"""
        kernel void k(global int *status, int n) {
            *status = printf("%d%% %s: %5.2f %v3hhd %lx \\ %s|%c\n", n, "done", 1.5f,
                             (char3)(1, -2, 3), 1L << 40, n > 3 ? "many" : "few", 'x');
            printf("bare\n");
        }""")
    status = np.ones(1, np.int32)
    shader.run({"status": status, "n": 7}, local=1)
    assert capsys.readouterr().out == "7% done:  1.50 1,-2,3 10000000000 \\ many|x\nbare\n"
    assert status[0] == 0


def test_every_shape_of_image():
    shader = lanewise.compile("""
        constant sampler_t exact = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
        constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        constant sampler_t zero = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        constant sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        float4 fetch(image2d_t image, sampler_t how, int x) {
            return read_imagef(image, how, (int2)(x, 1));
        }
        kernel void k(global float4 *out, image1d_t line, image1d_buffer_t row, image2d_t plane,
                      image2d_array_t layers, image3d_t volume, write_only image1d_array_t mark) {
            *out++ = read_imagef(line, 2) + read_imagef(row, 3);
            *out++ = fetch(plane, exact, 2);
            *out++ = fetch(plane, edge, -4);
            *out++ = fetch(plane, zero, 9);
            *out++ = read_imagef(plane, smooth, (float2)(1.75f, 0.5f));
            *out++ = read_imagef(layers, edge, (int4)(3, 2, 1, 0));
            *out++ = read_imagef(volume, (int4)(3, 2, 1, 0));
            *out++ = convert_float4(get_image_dim(volume));
            *out++ = (float4)(get_image_width(row), get_image_array_size(layers),
                              get_image_array_size(mark),
                              get_image_channel_order(plane) == CLK_RGBA);
            write_imagei(mark, (int2)(1, 2), (int4)(-1, 2, -3, 4));
        }""")
    volume = np.random.default_rng(8).random((2, 3, 5, 4), np.float32)
    plane, line = volume[0], volume[0, 0]
    out, mark = np.zeros((9, 4), np.float32), np.zeros((3, 2, 4), np.int32)
    shader.run(dict(enumerate([out, line, line, plane, volume, volume, mark])), local=1)
    expected = [line[2] + line[3], plane[1, 2], plane[1, 0], [0] * 4, 0.75 * line[1] + line[2] / 4]
    expected += [volume[1, 2, 3], volume[1, 2, 3], [5, 3, 2, 0], [5, 2, 3, 1]]
    np.testing.assert_allclose(out, expected, rtol=1e-6)
    assert mark[2, 1].tolist() == [-1, 2, -3, 4]
    assert np.count_nonzero(mark) == 4
