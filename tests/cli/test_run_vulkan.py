"""`isotach run` on GLSL and SPIR-V, under the validation layer where that is installed."""

import shutil
import subprocess

import numpy as np
import pytest
from program import ROOT, skip_for_want_of_software

TOOLS = ROOT / ".deps" / "env" / "bin"
OUT = "layout(binding = 0) writeonly buffer Out { float y[]; };\n"
AT = "gl_GlobalInvocationID.x"

SAXPY = """
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform P { uint n; float a; };
float term(uint i);
void main() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] += term(i); }
float term(uint i) { return a * x[i]; }
"""
SAXPY_ARGS = ("x=f32[100]:iota", "y=f32[100]:fill(1)", "n=u32:100", "a=f32:0.5")

CONSTANTS = f"""
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 1;
layout(constant_id = 1) const int SHIFT = 1;
layout(constant_id = 2) const float SCALE = 1;
layout(constant_id = 7) const bool FLIP = false;
shared float tile[THREADS * 2];
{OUT}
void main() {{
  uint i = gl_LocalInvocationID.x;
  tile[2 * i] = SCALE * float(int(i) + SHIFT);
  barrier();
  y[i] = tile[2 * (FLIP ? THREADS - 1 - i : i)];
}}
"""


def flags(*arguments, groups=1):
    return ["--groups", groups, *(word for text in arguments for word in ("--arg", text))]


class Shaders:
    """Writes shaders into the program's folder, and runs them."""

    def __init__(self, isotach):
        self.isotach = isotach
        self.folder = isotach.folder

    def write(self, body, name="k.comp", extensions=()):
        lines = ["#version 450", *(f"#extension GL_{each} : require" for each in extensions)]
        (self.folder / name).write_text("\n".join([*lines, body]))
        return name

    def tool(self, name, *arguments):
        path = shutil.which(name, path=TOOLS) or shutil.which(name)
        if not path:
            skip_for_want_of_software(name)
        subprocess.run([path, *arguments], cwd=self.folder, check=True)

    def compile(self, body, *options, name="k.comp"):
        self.tool("glslc", self.write(body, name), *options, "-o", "k.spv")
        return "k.spv"

    def run(self, kernel, *options):
        """The array y after the launch."""
        finished = self.isotach.run("run", kernel, *options, "--save", "y=y.npy")
        assert finished.returncode == 0, finished.stderr
        assert b"Validation" not in finished.stdout + finished.stderr
        return self.isotach.load("y.npy").tolist()

    def refuses(self, kernel, *options, saying):
        options = options or flags("y=f32[1]:out")
        self.isotach.refuses("run", kernel, *options, saying=saying)


@pytest.fixture
def shaders(isotach, need):
    isotach.environment["ISOTACH_DEVICE"] = need("vulkan")
    # Unlike VK_INSTANCE_LAYERS, this asks only for a layer that is there.
    isotach.environment["VK_LOADER_LAYERS_ENABLE"] = "*validation"
    return Shaders(isotach)


@pytest.fixture
def on_software(machine, need):
    """For what depends on a device's optional features."""
    (device,) = (each for each in machine["devices"] if each["id"] == need("vulkan"))
    if not device["software"]:
        pytest.skip("needs lavapipe, whose optional features are known")


def check_saxpy(shaders, kernel):
    y = shaders.run(kernel, *flags(*SAXPY_ARGS, groups=2))
    assert y == (1 + 0.5 * np.arange(100)).tolist()


def test_glsl_runs_whatever_its_encoding_and_path(shaders):
    text = b"\xef\xbb\xbf#version 450\n// caf\xe9\n" + SAXPY.encode()
    (shaders.folder / "my kernel.comp").write_bytes(text.replace(b"\n", b"\r\n"))
    check_saxpy(shaders, "my kernel.comp")


@pytest.mark.parametrize("options", ["vulkan1.0", "vulkan1.1 -O", "vulkan1.2 -g", "vulkan1.3"])
def test_spirv_of_each_version_runs(shaders, options):
    check_saxpy(shaders, shaders.compile(SAXPY, *f"--target-env={options}".split()))


def test_spirv_of_the_other_byte_order_runs(shaders):
    path = shaders.folder / shaders.compile(SAXPY)
    np.fromfile(path, np.uint32).byteswap().tofile(path)
    check_saxpy(shaders, "k.spv")


def test_arguments_follow_sets_and_bindings_across_gaps(shaders):
    kernel = shaders.write("""
layout(local_size_x = 4) in;
layout(push_constant) uniform P { layout(offset = 16) float last; };
layout(set = 3, binding = 1) writeonly buffer Y { float y[]; };
layout(set = 3, binding = 0) uniform V { float second; };
layout(set = 1, binding = 9) readonly buffer B { float b[]; };
layout(set = 1, binding = 9) readonly buffer Alias { vec4 b4[]; };
layout(set = 1, binding = 5) uniform U { float first; };
layout(set = 1, binding = 4) buffer Unused { int unused[]; };
layout(set = 1, binding = 3) readonly buffer A { float a[]; };
void main() {
  uint i = gl_LocalInvocationID.x;
  y[i] = first * a[i] + second * b[i] + last * b4[0].w;
}""")
    arrays = ("a=f32[4]:iota", "u=i32[1]:zeros", "b=f32[4]:fill(2)", "y=f32[4]:out")
    y = shaders.run(kernel, *flags(*arrays, "p=f32:1", "q=f32:10", "r=f32:100"))
    assert y == [220, 221, 222, 223]


@pytest.mark.parametrize("layout", ["binding = 1", "push_constant", "binding = 1, scalar"])
def test_block_members_lie_where_their_layout_puts_them(shaders, layout):
    reads = "s v.x v.y v.z m[0][0] m[0][1] m[1][0] m[1][1] r[0][0] r[1][0] r[0][1] r[1][1] "
    reads += "a[0] a[1] inner.k inner.w.x inner.w.y pairs[0].p pairs[0].q pairs[1].p pairs[1].q"
    kernel = shaders.write(
        f"""{OUT}
struct Inner {{ float k; vec2 w; }};
struct Pair {{ float p; float q; }};
layout({layout}) uniform U {{
  float s; vec3 v; mat2 m; layout(row_major) mat2 r; float a[2]; Inner inner; Pair pairs[2];
}};
void main() {{ {" ".join(f"y[{i}] = {read};" for i, read in enumerate(reads.split()))} }}""",
        extensions=["EXT_scalar_block_layout"],
    )
    values = "s=f32:0 v=f32:1,2,3 m=f32:4,5,6,7 r=f32:8,9,10,11 a=f32:12,13 "
    values += "inner=f32:14,15,16 pairs=f32:17,18,19,20"
    assert shaders.run(kernel, *flags("y=f32[21]:out", *values.split())) == list(range(21))


def test_a_struct_of_mixed_types_takes_bytes(shaders):
    kernel = shaders.write(f"""{OUT}
struct Mixed {{ int k; float x; }};
layout(push_constant) uniform P {{ float first; Mixed mixed; }};
void main() {{ y[0] = first + mixed.k * mixed.x; }}""")
    (shaders.folder / "mixed").write_bytes(np.int32(3).tobytes() + np.float32(0.5).tobytes())
    assert shaders.run(kernel, *flags("y=f32[1]:out", "first=f32:10", "m=bytes:@mixed")) == [11.5]


@pytest.mark.parametrize("target", [None, "vulkan1.1", "vulkan1.3"])
@pytest.mark.parametrize(
    "options",
    [
        "-D THREADS=4 -D SHIFT=-3 -D SCALE=0.5 -D FLIP=true",
        "--threads 4 -D 1=-3 -D 2=0.5f -D 7=1",
    ],
)
def test_defines_and_threads_set_specialisation_constants(shaders, target, options):
    kernel = shaders.write(CONSTANTS)
    if target:
        kernel = shaders.compile(CONSTANTS, f"--target-env={target}")
    assert shaders.run(kernel, *options.split(), *flags("y=f32[4]:out")) == [0, -0.5, -1, -1.5]


def test_the_preprocessor_decides_what_is_a_constant(shaders):
    kernel = shaders.write(f"""{OUT}
#define CONSTANT(id, name) layout(constant_id = id) const int name = 0
CONSTANT(3, A);
#if 0
layout(constant_id = 4) const int B = 0;
#endif
#if B != 5
#error B is a macro
#endif
void main() {{ y[0] = 10 * A + B; }}""")
    assert shaders.run(kernel, "-D", "A=2", "-D", "B=5", *flags("y=f32[1]:out")) == [25]


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("-D 9=1", ["no specialisation constant 9", "0, 1, 2, 7"]),
        ("-D SHIFT=1.5", ["SHIFT=1.5", "int"]),
        ("-D SHIFT=2147483648", ["SHIFT=2147483648", "int"]),
        ("-D THREADS=-1", ["THREADS=-1", "uint"]),
        ("-D FLIP=2", ["FLIP=2", "bool"]),
        ("-D THREADS=0", ["local size of 0x1x1"]),
        ("-D THREADS=100000", ["100000x1x1 threads"]),
        ("-D THREADS=8 --threads 4", ["THREADS=8", "--threads 4"]),
        ("--threads 4,2", ["local size at 4,1,1"]),
    ],
)
def test_bad_constants_are_refused(shaders, options, saying):
    options = (*options.split(), *flags("y=f32[4]:out"))
    shaders.refuses(shaders.write(CONSTANTS), *options, saying=["k.comp", *saying])


@pytest.mark.parametrize(("n", "saying"), [(1000, "4004000 bytes of shared"), (0, "length 0")])
def test_shared_memory_is_sized_by_constants(shaders, n, saying):
    kernel = shaders.write(f"""{OUT}
layout(constant_id = 0) const int N = 2;
shared float tile[N][N + 1];
shared float unused[64];
void main() {{ tile[0][0] = 1; y[0] = tile[0][0]; }}""")
    shaders.refuses(kernel, "-D", f"N={n}", *flags("y=f32[1]:out"), saying=["k.comp", saying])


def test_includes_are_found_and_the_cache_follows_them(shaders):
    library = shaders.folder / "my lib"
    library.mkdir()
    (shaders.folder / "empty.glsl").touch()
    guarded = b'#ifndef OUTER\n#define OUTER\n#include "inner.glsl"\n#endif'
    (library / "outer.glsl").write_bytes(b"\xef\xbb\xbf" + guarded)
    kernel = shaders.write(
        f'#include <outer.glsl>\n#include "empty.glsl"\n{OUT}void main() {{ y[0] = f() + M; }}'
    )
    for inner, macro in [(10, 1), (20, 1), (20, 2), (10, 1)]:
        text = f'#include "outer.glsl"\nfloat f() {{ return {inner}; }}\n'
        (library / "inner.glsl").write_text(text)
        y = shaders.run(kernel, "-I", "my lib", "-D", f"M={macro}", *flags("y=f32[1]:out"))
        assert y == [inner + macro]


def test_a_second_run_compiles_nothing(shaders):
    cache = shaders.folder / "cache"
    shaders.isotach.environment["ISOTACH_CACHE"] = str(cache)
    entries = []
    for _ in range(2):
        check_saxpy(shaders, shaders.write(SAXPY))
        kept = [path for path in (cache / "kernels").iterdir() if b"k.comp" in path.read_bytes()]
        entries.append({path: path.stat().st_ino for path in kept})
    assert entries[0]
    assert entries[0] == entries[1]


def test_bad_includes_are_refused_with_their_line(shaders):
    kernel = shaders.write('#include "a.glsl"\nvoid main() {}')
    shaders.refuses(kernel, saying=["k.comp:2", "'a.glsl' was not found", "-I"])
    (shaders.folder / "a.glsl").write_text('\n\n#include "a.glsl"\n#include "a.glsl"\n')
    shaders.refuses(kernel, saying=["a.glsl:3", "recursive", "#ifndef"])


def test_a_compile_error_gives_its_line(shaders):
    kernel = shaders.write("void main() {\n  nonsense = 1;\n}")
    finished = shaders.isotach.run("run", kernel, "--groups", 1)
    assert finished.returncode == 2
    assert b"k.comp:3: error: 'nonsense'" in finished.stderr


@pytest.mark.usefixtures("on_software")
def test_optional_features_are_enabled(shaders):
    kernel = shaders.write(
        f"""#pragma use_vulkan_memory_model
layout(local_size_x = 4) in;
layout(constant_id = 0) const int64_t BIG = 0;
layout(constant_id = 1) const float16_t HALF = float16_t(0);
layout(constant_id = 2) const int16_t SMALL = int16_t(0);
layout(binding = 0) buffer Y {{ float y[]; }};
layout(binding = 1) readonly buffer H {{ float16_t h[]; }};
layout(binding = 2) readonly buffer B {{ uint8_t b[]; }};
layout(push_constant) uniform P {{ int64_t wide; }};
void main() {{
  float16_t sum = subgroupAdd(h[{AT}] * HALF);
  y[{AT}] = float(sum) + float(b[4 * {AT}] + uint8_t(1)) + float((BIG >> 32) + wide + SMALL);
  atomicAdd(y[4], 0.25);
}}""",
        extensions=[
            "EXT_shader_explicit_arithmetic_types",
            "EXT_shader_subgroup_extended_types_float16",
            "EXT_shader_atomic_float",
            "KHR_shader_subgroup_arithmetic",
            "KHR_memory_scope_semantics",
        ],
    )
    defines = ("-D", f"BIG={100 << 32}", "-D", "HALF=0.5", "-D", "SMALL=-20")
    arguments = flags("y=f32[5]:zeros", "h=f16[4]:iota", "b=u32[4]:iota", "wide=i32:-10")
    assert shaders.run(kernel, *defines, *arguments) == [74, 75, 76, 77, 1]


@pytest.mark.parametrize(
    ("declaration", "value", "saying"),
    [
        (
            "(binding = 1) uniform sampler2D t",
            "textureLod(t, vec2(0), 0).x",
            "sampler 't' at set 0",
        ),
        ("(binding = 1, r32f) uniform image2D t[2]", "imageLoad(t[1], ivec2(0)).x", "image"),
        ("(binding = 1) buffer B { float x; } b[2]", "b[1].x", "array of descriptors 'b'"),
        ("(binding = 0) uniform U { float u; }", "u", "not both storage buffers"),
        ("(binding = 1) uniform U { vec4 u[1 << 20]; }", "u[0].x", "over 1"),
    ],
)
def test_bindings_that_take_no_argument_are_refused(shaders, declaration, value, saying):
    kernel = shaders.write(f"{OUT}layout{declaration};\nvoid main() {{ y[0] = {value}; }}")
    shaders.refuses(kernel, saying=["k.comp", saying])


@pytest.mark.parametrize(
    ("layout", "saying"),
    [
        ("(set = 60, binding = 0) uniform U {", "61 descriptor sets"),
        ("(push_constant) uniform U { layout(offset = 8192)", "8196 bytes of push constants"),
    ],
)
def test_a_module_beyond_the_device_is_refused(shaders, layout, saying):
    kernel = shaders.write(f"{OUT}layout{layout} float u; }};\nvoid main() {{ y[0] = u; }}")
    shaders.refuses(kernel, *flags("y=f32[1]:out", "u=f32:1"), saying=["k.comp", saying])


@pytest.mark.parametrize(
    ("extension", "body", "capability"),
    [
        ("ARB_shader_clock", "void main() { y[0] = clock2x32ARB().x; }", "ShaderClockKHR"),
        (  # which needs SPIR-V 1.4 to get this far
            "EXT_shared_memory_block",
            "shared S { float s; };\nvoid main() { s = 1; y[0] = s; }",
            "WorkgroupMemoryExplicitLayoutKHR",
        ),
    ],
)
def test_a_missing_capability_is_refused_by_name(shaders, extension, body, capability):
    kernel = shaders.write(OUT + body, extensions=[extension])
    shaders.refuses(kernel, saying=["k.comp", capability])


def write_matrix_product(shaders):
    return shaders.write(
        f"""layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint N = 8;
{OUT}layout(binding = 1) readonly buffer X {{ float16_t x[]; }};
void main() {{
  coopmat<float16_t, gl_ScopeSubgroup, N, N, gl_MatrixUseA> a;
  coopmat<float16_t, gl_ScopeSubgroup, N, N, gl_MatrixUseB> b;
  coopMatLoad(a, x, 0, N, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(b, x, 0, N, gl_CooperativeMatrixLayoutColumnMajor);
  coopMatStore(coopMatMulAdd(a, b, coopmat<float, gl_ScopeSubgroup, N, N, 2>(1)), y, 0, N, 0);
}}""",
        extensions=[
            "EXT_shader_explicit_arithmetic_types_float16",
            "KHR_cooperative_matrix",
            "KHR_memory_scope_semantics",
        ],
    )


@pytest.mark.usefixtures("on_software")
def test_cooperative_matrices_run_in_the_shapes_that_the_device_has(shaders):
    kernel = write_matrix_product(shaders)
    arguments = flags("y=f32[64]:out", "x=f16[64]:iota")
    x = np.arange(64).reshape(8, 8)
    assert shaders.run(kernel, "--threads", 8, *arguments) == (x @ x.T + 1).ravel().tolist()
    shaders.refuses(
        kernel, "--threads", 8, "-D", "N=16", *arguments, saying=["16x16 f", "8x8x8 f16 to f32"]
    )
    shaders.refuses(kernel, "--threads", 12, *arguments, saying=["12 threads", "subgroups of 8"])


def test_arguments_are_checked_against_the_reflected_signature(shaders):
    kernel = shaders.write(SAXPY)
    signature = "x: float[], y: float[], n: uint, a: float"
    shaders.refuses(kernel, *flags(*SAXPY_ARGS[:3]), saying=[signature])
    shaders.refuses(kernel, *flags("x=i32[100]:iota", *SAXPY_ARGS[1:]), saying=["takes f32"])
    kernel = shaders.write("layout(binding = 0) buffer Y { vec3 y[2][3]; };\nvoid main() {}")
    shaders.refuses(kernel, saying=["vec3[2][3]", "needs 96 bytes"])


def link_two_kernels(shaders, target):
    other = f"layout(local_size_x = 2) in;\n{OUT}void main() {{ y[{AT}] = 7; }}"
    for entry, body in [("saxpy", SAXPY), ("seven", other)]:
        options = ("--target-env", target, "-e", entry, "--source-entrypoint", "main")
        shaders.tool("glslangValidator", shaders.write(body), *options, "-o", f"{entry}.spv")
    shaders.tool("spirv-link", "--target-env", target, "saxpy.spv", "seven.spv", "-o", "k.spv")


def test_an_ambiguous_local_size_is_refused(shaders):
    link_two_kernels(shaders, "vulkan1.0")
    shaders.refuses("k.spv:seven", saying=["k.spv", "several WorkgroupSize"])


def test_an_entry_point_takes_only_its_own_bindings(shaders):
    link_two_kernels(shaders, "vulkan1.3")
    check_saxpy(shaders, "k.spv:saxpy")
    assert shaders.run("k.spv:seven", *flags("y=f32[2]:out")) == [7, 7]
    shaders.refuses("k.spv", saying=["several entry points: saxpy, seven", "k.spv:saxpy"])
    shaders.refuses("k.spv:main", saying=["no compute entry point 'main'"])


def test_another_stage_is_refused(shaders):
    kernel = shaders.compile("void main() {}", name="k.frag")
    shaders.refuses(kernel, saying=["k.spv", "fragment shader"])


def instruction_starts(words):
    at = 5
    while at < len(words):
        yield at
        at += int(words[at] >> 16)


def test_cut_off_and_foreign_spirv_are_refused(shaders):
    path = shaders.folder / shaders.compile(SAXPY)
    whole = path.read_bytes()
    words = np.frombuffer(whole, np.uint32)
    last_function = max(at for at in instruction_starts(words) if words[at] & 0xFFFF == 54)
    for size in (8, 20, 24, 4 * last_function, len(whole) - 4, len(whole) - 1):
        path.write_bytes(whole[:size])
        shaders.refuses("k.spv", saying=["k.spv", "cut off"])
    newer = whole[:4] + bytes([0, 9, 1, 0]) + whole[8:]
    for contents, saying in [(b"", "empty"), (b"#version 450\n", "not SPIR-V"), (newer, "1.9")]:
        path.write_bytes(contents)
        shaders.refuses("k.spv", saying=["k.spv", saying])


def test_spirv_that_breaks_a_rule_reaches_no_driver(shaders):
    if not (TOOLS / "spirv-val").exists():
        skip_for_want_of_software("SPIRV-Tools as a shared library")
    path = shaders.folder / shaders.compile(SAXPY)
    words = np.fromfile(path, np.uint32)
    multiply = next(at for at in instruction_starts(words) if words[at] & 0xFFFF == 133)
    words[multiply] -= 1  # OpFMul becomes OpIMul, of floats
    words.tofile(path)
    finished = shaders.isotach.run("run", "k.spv", *flags(*SAXPY_ARGS))
    assert finished.returncode == 2
    assert b"'k.spv' is not valid SPIR-V for Vulkan" in finished.stderr
    assert b"IMul" in finished.stderr
