//! What the backend contract asks of the CPU device. The JVM suite tests the CUDA surface.

mod rig;

use cuprite_backend::{ErrorKind, Op};
use rig::Argument::Int;
use rig::{Rig, compile, grid, only, submit, wait};

const COUNT: &str = "__global__ void count(int* total, int step) { atomicAdd(total, step); }";

#[test]
fn barriers_shared_memory_and_shuffles_work_in_both_modes() {
    let source = "__global__ void sum(int* total) {
        __shared__ int parts[32];
        extern __shared__ int values[];
        values[threadIdx.x] = threadIdx.x;
        __syncthreads();
        int value = values[blockDim.x - 1 - threadIdx.x];
        for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
        if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
        __syncthreads();
        if (threadIdx.x < blockDim.x / 32) atomicAdd(total, parts[threadIdx.x]);
    }";
    for checked in [false, true] {
        let mut rig = Rig::new(checked);
        let (program, total) = (rig.load(source), rig.ints(1));
        let grid = cuprite_backend::Grid { shared_bytes: 4096, ..grid(50, 1024) };
        rig.run(&program.launch("sum", grid, &[total.argument()])).unwrap();
        assert_eq!(total.to_vec(), [50 * 1023 * 512]);
        assert_eq!(program.function("sum").attributes.static_shared_bytes, 128);
    }
}

#[test]
fn more_submissions_than_the_ring_holds_all_run_and_are_timed() {
    let rig = Rig::new(false);
    let (program, total) = (rig.load(COUNT), rig.ints(1));
    let mut stream = rig.device.new_stream(true).unwrap();
    let commands = program.launch("count", grid(1, 1), &[total.argument(), Int(1)]);
    let last = (0..30_000).map(|_| submit(&mut *stream, &commands)).max().unwrap();
    wait(&mut *stream, last).unwrap();
    assert_eq!(total.to_vec(), [30_000]);
    let spans: Vec<_> = std::iter::from_fn(|| stream.take_span()).collect();
    assert_eq!(spans.len(), 30_000);
    assert!(spans.iter().flat_map(|span| [span.start, span.end]).is_sorted());
}

#[test]
fn a_spinning_kernel_holds_up_only_what_waits_for_it() {
    let mut rig = Rig::new(false);
    let program = rig.load(&format!(
        "{COUNT} __global__ void spin(volatile int* flag) {{ while (*flag == 0); }}"
    ));
    let (flag, total) = (rig.ints(1), rig.ints(1));
    let [mut spinner, mut follower] = [(); 2].map(|()| rig.device.new_stream(false).unwrap());
    let spin = submit(&mut *spinner, &program.launch("spin", grid(64, 32), &[flag.argument()]));
    follower.wait_for(spinner.fence(spin)).unwrap();
    let count = program.launch("count", grid(100, 10), &[total.argument(), Int(1)]);
    let follow = submit(&mut *follower, &count);
    rig.run(&count).unwrap();
    assert_eq!((total.to_vec()[0], follower.poll().finished), (1000, 0));
    let target = flag.memory.address();
    rig.run(&only(Op::Fill { target, count: 1, pattern: 1, width: 4 })).unwrap();
    wait(&mut *follower, follow).unwrap();
    assert_eq!(total.to_vec(), [2000]);
}

#[test]
fn reused_memory_is_zeroed_and_trim_gives_it_back() {
    let mut rig = Rig::new(false);
    for _ in 0..2 {
        let buffers: Vec<_> = (1..=20_000).map(|size| rig.allocate(size % 500 * 4 + 4)).collect();
        for buffer in buffers.iter().step_by(97) {
            let target = buffer.address();
            assert_eq!((target % 256, rig.read(target, 1)), (0, vec![0]));
            rig.run(&only(Op::Fill { target, count: 2, pattern: 0x102, width: 2 })).unwrap();
            assert_eq!(rig.read(target, 1), [0x1020102]);
        }
    }
    assert!(rig.device.memory_info().unwrap().pooled_bytes > 0);
    rig.device.trim().unwrap();
    assert_eq!(rig.device.memory_info().unwrap().pooled_bytes, 0);
    let refusal = rig.device.allocate(u64::MAX, false).err().unwrap();
    assert_eq!(refusal.kind, ErrorKind::OutOfMemory);
}

#[test]
fn a_fault_names_its_place_and_leaves_pinned_memory_readable() {
    let mut rig = Rig::new(false);
    let program =
        rig.load("__global__ void k(int* out) { out[blockIdx.x * 8 + threadIdx.x] = 7; }");
    let out = rig.ints(13);
    let fault = rig.run(&program.launch("k", grid(2, 7), &[out.argument()])).unwrap_err();
    assert_eq!(
        (fault.kind, &*fault.message),
        (
            ErrorKind::Lost,
            "kernel k, block (1, 0, 0), thread (5, 0, 0): out-of-bounds write of 4 bytes at byte \
             offset 52 of argument 1, which has 52 bytes"
        )
    );
    rig.device.shut_down();
    assert_eq!(out.to_vec()[12], 7);
    assert_eq!(rig.device.fault().unwrap().message, fault.message);
}

#[test]
fn kernels_and_variables_are_found_by_name() {
    let mut rig = Rig::new(false);
    let program = rig.load(
        r#"#define KERNEL(name) extern "C" __global__ void __launch_bounds__(2 * 64, 2) name()
        KERNEL(plain) { const char* text = R"x(} __global__ void no() {)x"; }
        namespace a::b { namespace { static __global__ void deep(int = 1'0) {} } }
        namespace a { __global__ void later(); static __device__ int table[3] = {1, 2, 3}; }
        __global__ void a::later() {}
        template <class T = int> __global__ void generic(T) {}
        __constant__ const float fixed = 2;"#,
    );
    let names: Vec<_> = program.compiled.kernels.iter().map(|kernel| &kernel.name).collect();
    assert_eq!(names, ["plain", "a::b::deep", "a::later"]);
    assert_eq!(program.function("plain").attributes.max_threads_per_block, 128);
    let mut variables = program.compiled.variables.clone();
    variables.sort_by_key(|variable| variable.name.clone());
    let found: Vec<_> = variables.iter().map(|each| (&*each.name, each.writable)).collect();
    assert_eq!(found, [("a::table", true), ("fixed", false)]);
    let table = program.module.variable(&variables[0].symbol).unwrap();
    assert_eq!((table.bytes, rig.read(table.address, 3)), (12, vec![1, 2, 3]));
}

#[test]
fn overloads_are_told_apart() {
    let compiled =
        compile("__global__ void k(int) {} __global__ void k(float*) {}", false).unwrap();
    let mut names: Vec<_> = compiled.kernels.iter().map(|kernel| &kernel.name).collect();
    names.sort();
    assert_eq!(names, ["k(float*)", "k(int)"]);
}

#[test]
fn errors_carry_the_users_line() {
    let error = compile("\n\n__global__ void k() { missing(); }", false).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Compile);
    assert!(error.message.contains("test.cu:3:"), "{error}");
    assert!(!error.message.contains("cuprite"), "{error}");
}
