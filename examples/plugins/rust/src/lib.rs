//! A plug-in with one stage: line length, the sum of the last steps' sizes, which detects seizures.

#[allow(non_camel_case_types, dead_code)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/axdsp_stage.rs"));
}

use std::ffi::c_void;
use std::{mem, ptr, slice};
use sys::*;

struct LineLength {
    width: usize,
    steps: usize,
    past: *mut axdsp_stage_history,
}

/// axdsp fills in every function of its table.
macro_rules! call {
    ($api:ident.$function:ident($($argument:expr),*)) => {
        (*$api).$function.unwrap_unchecked()($($argument),*)
    };
}

unsafe extern "C" fn configure(
    api: *const axdsp_stage_api,
    call: *mut axdsp_stage_call,
    instance: *mut c_void,
    input: *const axdsp_stage_layout,
) {
    let steps = call!(api.number(call, c"steps".as_ptr())) as usize;
    let (name, dtype, flags) = (c"past".as_ptr(), AXDSP_STAGE_FLOAT64, AXDSP_STAGE_PER_CHANNEL);
    let past = call!(api.history(call, name, dtype, 1, steps, flags));
    let width = (*input).width;
    instance.cast::<LineLength>().write(LineLength { width, steps, past });
}

unsafe extern "C" fn run(
    api: *const axdsp_stage_api,
    call: *mut axdsp_stage_call,
    instance: *const c_void,
    input: *const axdsp_stage_rows,
) {
    let LineLength { width, steps, past } = *instance.cast::<LineLength>();
    let axdsp_stage_rows { count, data, .. } = *input;
    call!(api.spend(call, count as f64 * width as f64 * steps as f64));
    let out = call!(api.emit_like(call));
    if !call!(api.history_push(call, past, data, count)) {
        return;
    }
    let mut held = 0;
    let rows = call!(api.history_rows(past, &mut held));
    let samples = slice::from_raw_parts(rows.cast::<f64>(), held * width);
    for index in 0..count * width {
        let (row, channel) = (held - count + index / width, index % width);
        let step =
            |to: usize| (samples[to * width + channel] - samples[(to - 1) * width + channel]).abs();
        let length = (row.saturating_sub(steps) + 1..=row).map(step).sum();
        out.cast::<f64>().add(index).write(length);
    }
}

/// The tables hold raw pointers, but only to constants.
#[repr(transparent)]
pub struct Shared<T>(T);
unsafe impl<T> Sync for Shared<T> {}

static SETTINGS: Shared<[axdsp_stage_setting; 2]> = Shared([
    axdsp_stage_setting {
        name: c"steps".as_ptr(),
        type_: AXDSP_STAGE_INTEGER,
        preset: c"16".as_ptr(),
        min: 1.0,
        max: 1e5,
        help: c"How many steps between samples are summed.".as_ptr(),
        ..unsafe { mem::zeroed() }
    },
    unsafe { mem::zeroed() },
]);

static STAGE: Shared<axdsp_stage_type> = Shared(axdsp_stage_type {
    name: c"line_length".as_ptr(),
    summary: c"Sums the sizes of each channel's last steps.".as_ptr(),
    settings: SETTINGS.0.as_ptr(),
    state_version: 1,
    instance_size: mem::size_of::<LineLength>(),
    configure: Some(configure),
    run: Some(run),
    ..unsafe { mem::zeroed() }
});

#[no_mangle]
pub static axdsp_plugin_entry: Shared<axdsp_plugin> = Shared(axdsp_plugin {
    major: AXDSP_STAGE_MAJOR,
    minor: AXDSP_STAGE_MINOR,
    name: c"line_length".as_ptr(),
    version: c"1.0".as_ptr(),
    stages: ptr::from_ref(&STAGE.0),
    stage_count: 1,
    load: None,
    unload: None,
});
