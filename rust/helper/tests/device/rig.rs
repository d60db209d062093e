//! Drives the CPU backend directly, as the runtime would.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cuprite_backend::compile::{Compiled, Source};
use cuprite_backend::{
    Backend, Commands, Extent, Function, Grid, Launch, Memory, Module, Op, Result, Stream, Tick,
    cpu,
};

pub struct Rig {
    pub device: Arc<dyn Backend>,
    pub stream: Box<dyn Stream>,
    checked: bool,
    _scratch: tempfile::TempDir,
}

pub struct Program {
    pub compiled: Compiled,
    pub module: Arc<dyn Module>,
}

/// Pinned ints, which a test reads and writes in place.
pub struct Ints {
    pub memory: Box<dyn Memory>,
    length: usize,
}

pub enum Argument<'a> {
    Int(i32),
    Buffer(&'a dyn Memory, u64),
}

pub fn compile(text: &str, checked: bool) -> Result<Compiled> {
    let source = Source { name: "test.cu".into(), text: text.into(), ..Source::default() };
    cpu::toolchain(checked)?.compile(&source, &[])
}

pub fn grid(blocks: u32, threads: u32) -> Grid {
    Grid { blocks: [blocks, 1, 1], threads: [threads, 1, 1], shared_bytes: 0, cooperative: false }
}

pub fn only(op: Op) -> Commands {
    Commands { ops: [op].into(), ..Commands::default() }
}

pub fn submit(stream: &mut dyn Stream, commands: &Commands) -> Tick {
    // SAFETY: the tests keep their memory until the work has finished.
    unsafe { stream.submit(commands) }.unwrap()
}

pub fn wait(stream: &mut dyn Stream, tick: Tick) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let progress = stream.poll();
        if progress.finished >= tick {
            return Ok(());
        }
        progress.fault.map_or(Ok(()), Err)?;
        assert!(Instant::now() < deadline, "the work did not finish");
        std::thread::sleep(Duration::from_micros(100));
    }
}

impl Rig {
    pub fn new(checked: bool) -> Self {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let helper = env!("CARGO_BIN_EXE_cuprite-helper").into();
        let options = cpu::Options { helper, scratch: scratch.path().into(), checked };
        let device = cpu::open(options).unwrap();
        Self { stream: device.new_stream(false).unwrap(), device, checked, _scratch: scratch }
    }

    pub fn load(&self, text: &str) -> Program {
        let compiled = compile(text, self.checked).unwrap_or_else(|error| panic!("{error}"));
        Program { module: self.device.load(&compiled.image).unwrap(), compiled }
    }

    pub fn ints(&self, length: usize) -> Ints {
        Ints { memory: self.device.allocate_pinned(4 * length as u64).unwrap(), length }
    }

    pub fn allocate(&mut self, bytes: u64) -> Box<dyn Memory> {
        let memory = self.device.allocate(bytes, true).unwrap();
        self.stream.wait_for_allocation(memory.serial()).unwrap();
        memory
    }

    pub fn run(&mut self, commands: &Commands) -> Result<()> {
        let tick = submit(&mut *self.stream, commands);
        wait(&mut *self.stream, tick)
    }

    pub fn read(&mut self, source: u64, length: usize) -> Vec<i32> {
        let ints = self.ints(length);
        let (target, bytes) = (ints.memory.address(), 4 * length as u64);
        self.run(&only(Op::Copy { source, target, bytes })).unwrap();
        ints.to_vec()
    }
}

impl Program {
    pub fn function(&self, name: &str) -> Arc<Function> {
        let entry = self.compiled.kernels.iter().find(|entry| entry.name == name).unwrap();
        let (handle, attributes) = self.module.function(&entry.symbol).unwrap();
        let (module, name) = (self.module.clone(), name.into());
        Arc::new(Function { module, handle, name, offsets: [].into(), attributes })
    }

    pub fn launch(&self, name: &str, grid: Grid, arguments: &[Argument]) -> Commands {
        let mut commands = Commands::default();
        let block = &mut commands.arguments;
        for (parameter, argument) in (0..).zip(arguments) {
            match *argument {
                Argument::Int(value) => block.extend(value.to_le_bytes()),
                Argument::Buffer(memory, bytes) => {
                    let address = memory.address();
                    block.resize(block.len().next_multiple_of(8), 0);
                    block.extend(address.to_le_bytes());
                    commands.extents.push(Extent { parameter, address, bytes, writable: true });
                }
            }
        }
        let (arguments, extents) = (0..block.len(), 0..commands.extents.len());
        let function = self.function(name);
        commands.ops.push(Op::Launch(Launch { function, grid, arguments, extents }));
        commands
    }
}

impl Ints {
    pub fn argument(&self) -> Argument<'_> {
        Argument::Buffer(&*self.memory, 4 * self.length as u64)
    }

    pub fn to_vec(&self) -> Vec<i32> {
        let start = self.memory.host_pointer().unwrap().cast::<i32>();
        // SAFETY: the memory holds this many ints.
        (0..self.length).map(|index| unsafe { start.add(index).read_volatile() }).collect()
    }
}
