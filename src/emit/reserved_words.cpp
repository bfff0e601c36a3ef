#include "emit/names.hpp"

namespace isotach::emit {

constexpr std::string_view cuda_reserved_words =
    // C++20, and GNU's additions
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long main mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "return short signed sizeof static static_assert static_cast std struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq "
    // Macros
    "assert errno linux offsetof stderr stdin stdout unix EOF INFINITY NAN NULL "
    // What printed kernels use
    "abs atomicAdd atomicMax atomicMin blockDim blockIdx dim3 double2 double4 exp float2 float4 "
    "floor fma gridDim int2 int4 log make_double2 make_double4 make_float2 make_float4 make_int2 "
    "make_int4 make_uint2 make_uint4 max min splat2 splat4 sqrt threadIdx uint2 uint4 warpSize "
    "warp_lane warp_sum";

constexpr std::string_view glsl_reserved_words =
    // GLSL 4.60, section 3.6
    "active asm atomic_uint attribute bool break buffer bvec2 bvec3 bvec4 case cast centroid class "
    "coherent common const continue default discard dmat2 dmat2x2 dmat2x3 dmat2x4 dmat3 dmat3x2 "
    "dmat3x3 dmat3x4 dmat4 dmat4x2 dmat4x3 dmat4x4 do double dvec2 dvec3 dvec4 else enum extern "
    "external false filter fixed flat float for fvec2 fvec3 fvec4 goto half highp hvec2 hvec3 "
    "hvec4 if in inline inout input int interface invariant ivec2 ivec3 ivec4 layout long lowp "
    "mat2 "
    "mat2x2 mat2x3 mat2x4 mat3 mat3x2 mat3x3 mat3x4 mat4 mat4x2 mat4x3 mat4x4 mediump namespace "
    "noinline noperspective out output packed partition patch precise precision public readonly "
    "resource restrict return sample shared short sizeof smooth static struct subroutine superp "
    "switch template this true typedef uint uniform union unsigned using uvec2 uvec3 uvec4 varying "
    "vec2 vec3 vec4 void volatile while writeonly VULKAN "
    // What glslang reserves for extensions, even where they are not enabled
    "attachmentEXT devicecoherent iattachmentEXT nonprivate pervertexEXT pervertexNV "
    "queuefamilycoherent shadercallcoherent subgroupcoherent tileImageEXT uattachmentEXT "
    "workgroupcoherent "
    // What comes with fragments
    "bf16vec2 bf16vec3 bf16vec4 bfloat16_t coopMatLoad coopMatMulAdd coopMatStore coopmat f16mat2 "
    "f16mat3 f16mat4 f16vec2 f16vec3 f16vec4 float16_t "
    // What printed kernels use
    "Arguments abs atomicAdd atomicMax atomicMin barrier exp floatBitsToInt floatBitsToUint floor "
    "fma intBitsToFloat log main max min signed_remainder sqrt subgroupAdd subgroupShuffleXor "
    "uintBitsToFloat";

constexpr std::string_view opencl_reserved_words =
    // C99, and GNU's additions
    "asm auto break case char const continue default do double else enum extern float for goto if "
    "inline int long main register restrict return short signed sizeof static struct switch "
    "typedef typeof union unsigned void volatile while "
    // OpenCL C
    "bool complex constant event_t false generic global half imaginary intptr_t kernel local pipe "
    "private ptrdiff_t queue_t read_only read_write size_t true uchar uint uintptr_t ulong "
    "uniform ushort vec_step write_only char2 char3 char4 char8 char16 double2 double3 double4 "
    "double8 double16 float2 float3 float4 float8 float16 half2 half3 half4 half8 half16 int2 "
    "int3 int4 int8 int16 long2 long3 long4 long8 long16 short2 short3 short4 short8 short16 "
    "uchar2 uchar3 uchar4 uchar8 uchar16 uint2 uint3 uint4 uint8 uint16 ulong2 ulong3 ulong4 "
    "ulong8 ulong16 ushort2 ushort3 ushort4 ushort8 ushort16 "
    // Macros
    "CHAR_BIT CHAR_MAX CHAR_MIN DBL_DIG DBL_EPSILON DBL_MAX DBL_MIN FLT_DIG FLT_EPSILON FLT_MAX "
    "FLT_MIN FLT_RADIX HUGE_VAL HUGE_VALF INFINITY INT_MAX INT_MIN LONG_MAX LONG_MIN MAXFLOAT NAN "
    "NULL SCHAR_MAX SCHAR_MIN SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULONG_MAX USHRT_MAX linux unix "
    // What printed kernels use
    "CLK_LOCAL_MEM_FENCE abs as_double as_float as_int as_int2 as_int4 as_uint atomic_add "
    "atomic_max atomic_min barrier exp fabs floor fma fmax fmin get_group_id get_local_id "
    "get_max_sub_group_size get_num_groups get_sub_group_local_id log max min sqrt "
    "sub_group_reduce_add sub_group_shuffle_xor";

constexpr std::string_view wgsl_reserved_words =
    // Keywords
    "alias break case const const_assert continue continuing default diagnostic discard else "
    "enable false fn for if let loop override requires return struct switch true var while "
    // Reserved words
    "NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await "
    "become binding_array cast catch class co_await co_return co_yield coherent column_major "
    "common compile compile_fragment concept const_cast consteval constexpr constinit crate "
    "debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends "
    "extern external fallthrough filter final finally friend from fxgroup get goto groupshared "
    "highp impl implements import inline instanceof interface layout lowp macro macro_rules match "
    "mediump meta mod module move mut mutable namespace new nil noexcept noinline nointerpolation "
    "non_coherent noncoherent noperspective null nullptr of operator package packoffset partition "
    "pass patch pixelfragment precise precision premerge priv protected pub public readonly ref "
    "regardless register reinterpret_cast require resource restrict self set shared sizeof smooth "
    "snorm static static_assert static_cast std subroutine super target template this thread_local "
    "throw trait try type typedef typeid typename typeof union unless unorm unsafe unsized use "
    "using varying virtual volatile wgsl where with writeonly yield "
    // What wgpu also reserves, from earlier drafts
    "CompileShader ComputeShader DomainShader GeometryShader Hullshader handle i64 inout mat2x2 "
    "mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4 ptr signed u64 "
    // What comes with fragments
    "col_major row_major subgroupMatrixLoad subgroupMatrixMultiplyAccumulate subgroupMatrixStore "
    "subgroup_index subgroup_matrix_left subgroup_matrix_result subgroup_matrix_right "
    // What printed kernels use
    "Arguments abs args array atomic atomicAdd atomicLoad atomicMax atomicMin atomicStore bitcast "
    "bool exp f16 f32 f64 floor fma from_bits group_count group_id i32 log main max min read "
    "read_write select sqrt storage subgroupAdd subgroupShuffleXor subgroup_lane subgroup_size "
    "signed_remainder thread_id u32 uniform vec2 vec3 vec4 workgroup workgroupBarrier";

}  // namespace isotach::emit
