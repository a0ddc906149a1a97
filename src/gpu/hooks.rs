//! The kernels of a program's hooks, and the record of an access that one was refused.

use super::assembly::{Assembly, File, embed};
use super::constants::Header;
use super::formulas::StateView;
use super::gathered_fields::{self, GatheredFields};
use super::launch::{
    Argument, Buffer, Element, HostBuffer, Kernel, Parameter, Queue, Region, Stream,
};
use super::storage::Storage;
use super::transfers::zeros;
use crate::discretisation::DiscreteModel;
use crate::dynamics::Stage;
use crate::error::Result;
use crate::model::{BoundHook, Refusal};
use crate::ranks::Ranks;
use crate::real::Real;

const HOOK: [File; 1] = embed!["hook.cuh"];
/// The values that `Column::refuse` in kernels/hook.cuh writes.
const RECORD_LENGTH: usize = 6;

pub(super) struct HookKernels(Vec<Kernel>);

pub(super) struct Hooks {
    kernels: Vec<Kernel>,
    /// What they read in place of the state, among several ranks.
    gathered: Option<GatheredFields>,
    refusal: Buffer,
    seen: HostBuffer,
}

/// FNV-1a, as `FieldName` in kernels/hook.cuh computes it.
fn name_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl HookKernels {
    pub fn assemble(assembly: &mut Assembly) -> Self {
        use Parameter::{Integer, Read, Write};
        let (model, real, f64) = (assembly.model, assembly.precision, Element::F64);
        let kernel = |(number, BoundHook { hook, reads, writes }): (usize, &BoundHook)| {
            let mut header = Header::default();
            header.constant("int HOOK", number);
            let hashes =
                model.fields.iter().map(|field| format!("{:#x}ULL", name_hash(&field.name)));
            header.list("unsigned long long NAME_HASHES", hashes);
            header.list("bool READS", reads);
            header.list("bool WRITES", writes);
            gathered_fields::describe(&mut header, model, assembly.storage);
            // In a namespace, the hook's names hide ours rather than clash with them.
            let main = "namespace hook {\n#include \"hook.cu\"\n}\nHOOK_KERNEL(run_hook)";
            assembly.add_unit_with(&header.0, &HOOK, main);
            if let Some(unit) = assembly.program.units.last_mut() {
                unit.includes.push(("hook.cu", hook.cuda.clone()));
                unit.hook = Some(hook.name.clone());
            }
            let (parameters, shape) = (
                [Read(real), Read(real), Read(f64), Read(f64), Integer, Write(real), Write(f64)],
                assembly.columns(),
            );
            assembly
                .program
                .declare("run_hook", &parameters, shape)
                .known_as(&format!("hook {}", hook.name))
        };
        Self(model.hooks.iter().enumerate().map(kernel).collect())
    }
}

impl Hooks {
    /// Gives `None` if there is no hook.
    pub fn new<T: Real>(
        queue: &mut Queue,
        model: &DiscreteModel,
        storage: &Storage,
        ranks: &Ranks,
        HookKernels(kernels): HookKernels,
    ) -> Result<Option<Self>> {
        if kernels.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            kernels,
            gathered: (!ranks.is_alone())
                .then(|| GatheredFields::new::<T>(queue, model, storage, ranks))
                .transpose()?,
            refusal: zeros::<f64>(queue, "refusal", RECORD_LENGTH)?,
            seen: queue.allocate_host(Element::F64, RECORD_LENGTH)?,
        }))
    }

    /// Each hook adds to the `rates` in turn.
    pub fn launch(
        &mut self,
        queue: &mut Queue,
        view: StateView,
        clock: &Buffer,
        stage: Stage,
        rates: &mut Buffer,
    ) -> Result<()> {
        use Argument::{Integer, Read, Write};
        let state = match &mut self.gathered {
            Some(gathered) => gathered.update(queue, view.state)?,
            None => view.state,
        };
        let arguments = [
            Read(state),
            Read(view.auxiliary),
            Read(view.z_faces),
            Read(clock),
            Integer(stage as i32),
            Write(rates),
            Write(&mut self.refusal),
        ];
        self.kernels.iter().try_for_each(|kernel| queue.launch(Stream::Compute, kernel, &arguments))
    }

    pub fn start_check(&mut self, queue: &mut Queue) -> Result<()> {
        queue.download(Stream::Reduce, &self.refusal, Region::flat(RECORD_LENGTH), &mut self.seen)
    }

    /// Fails if a hook had been refused when the check was started.
    pub fn finish_check(&self, queue: &mut Queue, model: &DiscreteModel) -> Result<()> {
        match *queue.read::<f64>(&self.seen)? {
            [claim, is_write, field, i, j, k] if claim > 0.0 => Err(Refusal {
                is_write: is_write > 0.0,
                field: Some(field as usize)
                    .filter(|index| field >= 0.0 && *index < model.fields.len()),
                point: [i, j, k].map(|index| index as isize),
            }
            .error(
                &model.hooks[(claim as usize).min(model.hooks.len()) - 1],
                &model.grid,
                &model.fields,
            )),
            _ => Ok(()),
        }
    }
}
