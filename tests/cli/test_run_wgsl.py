"""`isotach run` on WGSL files as their authors wrote them."""

import struct

import numpy as np
import pytest

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<f32>;\n"
MAIN = "@compute @workgroup_size(1) fn main()"


class Wgsl:
    """Writes a kernel to a file and runs it. The array named `out` is its result."""

    def __init__(self, isotach):
        self.isotach = isotach

    def command(self, source, arguments, flags="", groups=1, entry="", file="my kernel.wgsl"):
        text = source if isinstance(source, bytes) else source.encode()
        (self.isotach.folder / file).write_bytes(text)
        listed = [word for argument in arguments.split() for word in ("--arg", argument)]
        return ["run", file + entry, "--groups", groups, *flags.split(), *listed]

    def run(self, *launch, **options):
        self.isotach.output(*self.command(*launch, **options), "--save", "out=out.npy")
        return self.isotach.load("out.npy")

    def refuses(self, *launch, saying, **options):
        self.isotach.refuses(*self.command(*launch, **options), saying=saying)


@pytest.fixture
def wgsl(isotach, need):
    need("webgpu")
    return Wgsl(isotach)


def test_groups_with_gaps_bind_in_order(wgsl, isotach):
    x, y = np.random.default_rng(1).integers(-99, 99, (2, 100)).astype(np.float32)
    isotach.save(x=x, y=y)
    source = """
        @group(3) @binding(9) var<storage, read_write> out: array<f32>;
        @group(1) @binding(4) var<storage> y: array<f32>;
        @group(1) @binding(2) var<storage, read> x: array<f32>;
        @group(1) @binding(3) var<uniform> scale: f32;
        @group(3) @binding(0) var<uniform> shift: vec2<i32>;
        @compute @workgroup_size(64) fn axpy(@builtin(global_invocation_id) id: vec3u) {
          if id.x < arrayLength(&out) { out[id.x] = scale * x[id.x] + y[id.x] + f32(shift.y); }
        }"""
    arguments = "x=@x.npy y=@y.npy out=f32[100]:out scale=f32:2.5 shift=i32:1,-7"
    np.testing.assert_array_equal(wgsl.run(source, arguments, groups=2), 2.5 * x + y - 7)


@pytest.mark.parametrize("space", ["@group(0) @binding(1) var<uniform>", "var<push_constant>"])
def test_a_block_follows_the_layout_rules(wgsl, space):
    source = f"""{OUT}
        struct Inner {{ a: f32, b: vec2f }}
        struct Block {{
          v: vec3f, n: u32, m: mat2x3<f32>, @size(32) inner: Inner, rows: array<vec3f, 2>,
          @align(8) last: f32,
        }}
        {space} p: Block;
        {MAIN} {{
          var all = array(p.v.z, f32(p.n), p.m[1].x, p.inner.b.y, p.rows[1].y, p.last);
          for (var i = 0; i < 6; i++) {{ out[i] = all[i]; }}
        }}"""
    arguments = (
        "out=f32[6]:out v=f32:1,2,3 n=u32:4 m=f32:5,6,7,8,9,10 inner=f32:11,12,13"
        " rows=f32:14,15,16,17,18,19 last=f32:20"
    )
    assert wgsl.run(source, arguments).tolist() == [3, 4, 8, 13, 18, 20]


def test_a_member_of_mixed_types_takes_bytes(wgsl, isotach):
    (isotach.folder / "pair").write_bytes(struct.pack("<If", 3, 0.5))
    source = f"""{OUT} struct Pair {{ n: u32, x: f32 }} struct Block {{ pair: Pair }}
        @group(0) @binding(1) var<uniform> p: Block;
        {MAIN} {{ out[0] = f32(p.pair.n) + p.pair.x; }}"""
    assert wgsl.run(source, "out=f32[1]:out pair=bytes:@pair").tolist() == [3.5]


REVERSE = f"""{OUT}
    @id(7) override width: u32;
    override twice = 2 * width;
    override negate = false;
    override never_used: f32;
    const SCALE = 1.0;
    var<workgroup> tile: array<f32, twice>;
    @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) i: u32) {{
      tile[2 * i] = f32(i);
      workgroupBarrier();
      out[i] = select(SCALE, -SCALE, negate) * tile[twice - 2 - 2 * i];
    }}"""


@pytest.mark.parametrize(
    ("flags", "width", "scale"),
    [("-D width=8", 8, 1), ("-D 7=32 -D negate=1 -D SCALE=3", 32, -3)],
)
def test_overrides_and_consts_take_defines(wgsl, flags, width, scale):
    out = wgsl.run(REVERSE, f"out=f32[{width}]:out", flags)
    np.testing.assert_array_equal(out, scale * np.arange(width)[::-1])


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_placeholders_are_filled(wgsl, precision):
    source = """
        @group(0) @binding(0) var<storage, read_write> out: array<{{precision}}>; // {{not this}}
        @compute @workgroup_size({{workgroupSize}})
        fn main(@builtin(local_invocation_index) i: u32) { out[i] = {{precision}}(i) * {{ K }}; }"""
    flags = f"--threads 3,3 -D precision={precision} -D K=0.5"
    out = wgsl.run(source, f"out={precision}[9]:out", flags)
    np.testing.assert_array_equal(out, np.arange(9) / 2)


def test_f16_and_subgroups_are_enabled_as_the_standard_has_it(wgsl):
    source = f"""enable subgroups, f16;
        {OUT} struct Block {{ a: f16, v: vec3h, b: f16 }}
        @group(0) @binding(1) var<uniform> p: Block;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
          out[i] = subgroupAdd(f32(p.a + p.v.y * p.b));
        }}"""
    out = wgsl.run(source, "out=f32[4]:out a=f16:0.5 v=f16:1,2,3 b=f16:4")
    assert out.tolist() == [34] * 4


@pytest.mark.parametrize(
    ("parameters", "index"),
    [
        ("@builtin(local_invocation_id) id: vec3u,", "id.x"),
        ("@builtin(local_invocation_index) i: u32", "i"),
        ("ids: Ids", "ids.flat"),
    ],
)
def test_workgroup_memory_starts_as_zeros(wgsl, parameters, index):
    source = f"""{OUT}
        struct Ids {{ @builtin(local_invocation_index) flat: u32 }}
        struct Bin {{ count: atomic<u32>, sums: array<vec2f, 3> }}
        var<workgroup> bins: array<Bin, 8>;
        @compute @workgroup_size(8) fn main(@builtin(workgroup_id) group: vec3u, {parameters}) {{
          let bin = &bins[{index}];
          (*bin).sums[2].y += 0.5;
          out[8 * group.x + {index}] = f32(atomicAdd(&(*bin).count, 1)) + (*bin).sums[2].y;
        }}"""
    assert wgsl.run(source, "out=f32[512]:out", groups=64).tolist() == [0.5] * 512


def test_the_encoding_changes_nothing(wgsl):
    source = f"{OUT}{MAIN} {{\nout[0] = 7; }}\n".replace("\n", "\r\n").encode()
    comments = b"\xef\xbb\xbf// caf\xe9\r\n/* \xff\x00 /* nested */ */\r\n"
    assert wgsl.run(comments + source, "out=f32[1]:out", file="caf\udce9.wgsl").tolist() == [7]


SEVERAL = f"""{OUT}@group(0) @binding(1) var<storage> input: array<f32>;
    @group(0) @binding(1) var picture: texture_2d<f32>;
    override size: u32;
    fn first() -> f32 {{ return input[1]; }}
    @compute @workgroup_size(1) fn copy() {{ out[0] = first(); }}
    @compute @workgroup_size(1) fn fill() {{ let input = 5.0; out[0] = input; }}
    @compute @workgroup_size(size) fn look() {{ out[0] = textureLoad(picture, vec2(0), 0).x; }}"""


def test_one_of_several_entries_takes_what_it_uses(wgsl):
    assert wgsl.run(SEVERAL, "out=f32[1]:out", entry=":fill").tolist() == [5]
    assert wgsl.run(SEVERAL, "out=f32[1]:out input=f32[2]:iota", entry=":copy").tolist() == [1]


def test_an_only_entry_takes_every_binding(wgsl):
    source = f"""@group(0) @binding(0) var<storage> unused: array<u32>;
        @group(0) @binding(1) var<storage, read_write> out: i32;
        {MAIN} {{ out = -2; }}"""
    assert wgsl.run(source, "unused=u32[1]:zeros out=i32[1]:out").tolist() == [-2]


def test_the_longest_statement_that_is_allowed_compiles(wgsl):
    source = f"{OUT}{MAIN} {{ let x = f32(arrayLength(&out)); out[0] = x{' + x' * 1000}; }}"
    assert wgsl.run(source, "out=f32[1]:out").tolist() == [1001]


def test_an_emitted_kernel_runs(wgsl, isotach):
    source = isotach.text("emit", "add", "--dialect", "wgsl", "--dtype", "f32")
    x, y = np.random.default_rng(2).standard_normal((2, 1200), np.float32)
    isotach.save(x=x, y=y)
    arguments = (
        "n=u32:300 out=f32[1200]:out out_offset=u32:0"
        " x=@x.npy x_offset=u32:0 y=@y.npy y_offset=u32:0"
    )
    np.testing.assert_array_equal(wgsl.run(source, arguments, groups=2), x + y)


@pytest.mark.parametrize(
    ("source", "options", "saying"),
    [
        ("", {}, ["is empty"]),
        (OUT, {}, ["no compute entry point", "@compute"]),
        (SEVERAL, {}, ["copy (line 6)", "fill (line 7)", "my kernel.wgsl:copy"]),
        (SEVERAL, {"entry": ":first"}, ["no compute entry point 'first'"]),
        (SEVERAL, {"entry": ":look", "flags": "-D size=1"}, [":3:", "texture_2d", "var<storage>"]),
        (REVERSE, {}, [":3:", "override 'width'", "-D width="]),
        (REVERSE, {"flags": "-D width=1.5"}, [":3:", "u32", "1.5"]),
        (REVERSE, {"flags": "-D width=0"}, [":9:", "'width' is 0"]),
        (REVERSE, {"flags": "-D width=8 -D 7=8"}, ["both by name and as 7"]),
        (REVERSE, {"flags": "-D width=8 --threads 16"}, [":9:", "8x1x1", "16x1x1"]),
        (REVERSE, {"flags": "-D width=4096"}, ["4096x1x1 threads"]),
        (REVERSE, {"flags": "-D width=8 -D twice=1000000"}, ["4000000 bytes of shared memory"]),
        (OUT + MAIN + "{ out[0] = {{VALUE}}; }", {}, [":2:", "{{VALUE}}", "-D VALUE="]),
        (OUT + MAIN + "{ out[0] = 1; }", {"groups": 2**31 - 1}, ["2147483647x1x1 groups"]),
        (OUT.replace("<f32>", "<f32, 9>") + MAIN + "{}", {}, ["36 bytes"]),
        (OUT.replace("f32", "u32") + MAIN + "{}", {}, ["array<u32>"]),
        (OUT.replace("group(0)", "group(99)") + MAIN + "{}", {}, ["'out' is in group 99"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_refusals(wgsl, source, options, saying):
    wgsl.refuses(source, "out=f32[8]:out", saying=["my kernel.wgsl", *saying], **options)


def test_push_constants_beyond_the_device_are_refused(wgsl, isotach):
    (isotach.folder / "zeros").write_bytes(bytes(8192))
    source = f"{OUT} var<push_constant> p: array<f32, 2048>; {MAIN} {{ out[0] = p[0]; }}"
    wgsl.refuses(source, "out=f32[1]:out p=bytes:@zeros", saying=["8192 bytes", "var<uniform>"])


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        (f"{OUT}const N =\n1;\n{MAIN} {{\nout[0] = missing; }}", "wgsl:5:10"),
        (f"{OUT}const N =\n1;\n{MAIN} {{\nout[0] = 1u; }}", "wgsl:5:"),
        (OUT.replace("binding(0)", "binding(4000000000)") + MAIN + "{}", "4000000000"),
    ],
)
def test_wgpus_log_has_the_lines_of_the_file(wgsl, isotach, source, phrase):
    finished = isotach.run(*wgsl.command(source, "out=f32[1]:out", "-D N=2"))
    assert finished.returncode == 2
    assert "my kernel.wgsl" in finished.stderr.decode()
    assert phrase in finished.stderr.decode()
