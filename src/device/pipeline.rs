//! A compute shader, ready to dispatch.

use super::Context;

/// Whether a shader's indices are checked as it runs.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum BoundsChecks {
    /// The checks stop loops from unrolling, which moves arrays out of registers.
    #[default]
    Off,
    /// An index that is out of bounds then changes the result, which a test can see.
    #[cfg_attr(not(test), expect(dead_code, reason = "only tests pay for the checks"))]
    On,
}

pub struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Pipeline {
    /// The shader has one entry point, storage buffers in group 0, and its parameters as immediates.
    ///
    /// # Safety
    /// Without checks, every dispatch must keep the shader's indices within its buffers, and its loops must end.
    pub unsafe fn new(context: &Context, name: &str, wgsl: &str, checks: BoundsChecks) -> Self {
        let source = wgpu::ShaderModuleDescriptor { label: Some(name), source: wgpu::ShaderSource::Wgsl(wgsl.into()) };
        let checks = match checks {
            BoundsChecks::Off => wgpu::ShaderRuntimeChecks::unchecked(),
            BoundsChecks::On => wgpu::ShaderRuntimeChecks::checked(),
        };
        // SAFETY: as the caller promises.
        let module = unsafe { context.device.create_shader_module_trusted(source, checks) };
        let pipeline = context.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Self { layout: pipeline.get_bind_group_layout(0), pipeline }
    }

    /// Records one dispatch, with `buffers` bound in order from binding 0.
    pub fn dispatch(
        &self,
        context: &Context,
        pass: &mut wgpu::ComputePass,
        buffers: &[&wgpu::Buffer],
        parameters: &impl bytemuck::Pod,
        [x, y, z]: [usize; 3],
    ) {
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries: &entries };
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &context.device.create_bind_group(&descriptor), &[]);
        pass.set_immediates(0, bytemuck::bytes_of(parameters));
        pass.dispatch_workgroups(x as u32, y as u32, z as u32);
    }
}
