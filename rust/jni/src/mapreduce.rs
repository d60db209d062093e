//! MapReduce jobs, their runs and their results.

use std::path::Path;
use std::sync::Arc;

use cuprite_mapreduce::{Column, Input, Job, Order, Output, Pairs, Run, Side, Text, Type, View};
use cuprite_runtime::{Result, Ticket, error};
use jni::objects::{JLongArray, JString};
use jni::sys::{jboolean, jint, jlong};

use crate::commands::{Reader, with_reader};
use crate::files;
use crate::objects::{device, lookup, register, ticket_number};
use crate::programs::open_program;

fn output(handle: jlong) -> Result<Arc<Output>> {
    lookup(handle, "result")
}

fn side(values: jboolean) -> Side {
    if values { Side::Values } else { Side::Keys }
}

/// Reads what Java's `Input.Encoded` describes.
fn input(numbers: &[i64], paths: Vec<std::path::PathBuf>, buffers: &mut Reader) -> Result<Input> {
    Ok(match *numbers {
        [0, cut, overlap, binary, from, to, first_file] => Input::Text(Text {
            paths,
            range: (from >= 0).then_some(from as u64..to as u64),
            cut: files::cut(cut as jint),
            overlap: overlap as u64,
            binary: binary != 0,
            first_file: first_file as u64,
        }),
        [1, from, to] => Input::Indices(from..to),
        [2, columns] => Input::Rows { buffer: buffers.slice()?.into(), columns: columns as u64 },
        [3, result] => Input::Result(output(result)?),
        [4, rows, key_width, key_kind, value_width, value_kind] => {
            let mut column = |width, kind| -> Result<Column> {
                let (data, offsets): (View, View) =
                    (buffers.slice()?.into(), buffers.slice()?.into());
                Ok(Column::new(Type::decode(width, kind), &data, (width < 0).then_some(offsets)))
            };
            let (keys, values) = (column(key_width, key_kind)?, column(value_width, value_kind)?);
            Input::Pairs(Pairs { keys, values, rows: rows as u64 })
        }
        _ => unreachable!("Input has no such form"),
    })
}

natives! { "JobNative";
    fn open<'local>(
        call, owner: jlong, program: jlong, name: JString<'local>,
        key_width: jint, key_kind: jint, value_width: jint, value_kind: jint,
    ) -> jlong {
        let (device, open) = (device(owner)?, open_program(program)?);
        let job = Job::new(device.clone(), open.clone(), |name| open.program.kernel(name), &call.string(&name)?)?;
        job.out_key.require(Type::decode(key_width.into(), key_kind.into()), "the key's Codec must be for")?;
        job.out_value.require(Type::decode(value_width.into(), value_kind.into()), "the value's Codec must be for")?;
        Ok(register(&device, Arc::new(job)))
    }

    fn mode<'local>(_, job: jlong) -> jint {
        Ok(lookup::<Job>(job, "job")?.mode as jint)
    }

    fn start<'local>(
        call, job: jlong, merging: jboolean, numbers: JLongArray<'local>, paths: JString<'local>,
        words: JLongArray<'local>, count: jint, handle_count: jint,
    ) -> JLongArray<'local> {
        let (job, numbers) = (lookup::<Job>(job, "job")?, call.longs(&numbers)?);
        let paths = files::paths(call, &paths)?;
        let run = with_reader(call, &words, count, handle_count, |reader| {
            let input = input(&numbers, paths, reader)?;
            Run::start(job.with(reader.arguments()?)?, input, merging)
        })?;
        let request = ticket_number(Ticket { request: run.request, must_release: true });
        call.new_longs(&[register(&job.device, run), request])
    }

    fn progress<'local>(call, run: jlong) -> JLongArray<'local> {
        let (done, total) = lookup::<Run>(run, "run").map_or((0, None), |run| run.progress());
        call.new_longs(&[done as jlong, total.map_or(-1, |total| total as jlong)])
    }

    fn take<'local>(_, run: jlong) -> jlong {
        let output = lookup::<Run>(run, "run")?.take();
        let output = output.ok_or_else(|| error!(State, "the run's result has been taken already"))?;
        Ok(register(&output.job.device.clone(), Arc::new(output)))
    }

    fn join<'local>(_, run: jlong) -> () {
        lookup::<Run>(run, "run").iter().for_each(|run| run.join());
        Ok(())
    }

    fn summary<'local>(call, result: jlong) -> JLongArray<'local> {
        let output = output(result)?;
        let numbers = [output.rows()].into_iter().chain(output.counters.iter().copied());
        call.new_longs(&numbers.map(|number| number as jlong).collect::<Vec<_>>())
    }

    fn files<'local>(call, result: jlong) -> JString<'local> {
        files::names(call, &output(result)?.files)
    }

    fn sorted<'local>(_, result: jlong, values: jboolean, descending: jboolean, limit: jlong) -> jlong {
        let output = output(result)?;
        let sorted = output.sorted(Order { by: side(values), descending, limit: limit as u64 })?;
        Ok(register(&output.job.device, Arc::new(sorted)))
    }

    fn column<'local>(call, result: jlong, values: jboolean, from: jlong, to: jlong) -> JLongArray<'local> {
        let output = output(result)?;
        let Column { data, offsets, .. } = output.column(side(values), from as u64..to as u64)?;
        let hand_over = |view: View| [view.bytes() as jlong, register(&output.job.device, view.buffer)];
        call.new_longs(&[data].into_iter().chain(offsets).flat_map(hand_over).collect::<Vec<_>>())
    }

    fn write<'local>(call, result: jlong, path: JString<'local>) -> () {
        output(result)?.write(Path::new(&call.string(&path)?))
    }
}
