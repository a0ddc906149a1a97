//! What a formula depends on.

/// A set of the things that can make a value vary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Uses(u16);

impl Uses {
    pub const NOTHING: Self = Self(0);
    /// The spacings, or neighbouring points.
    pub const GRID: Self = Self(1 << 3);
    pub const TIME: Self = Self(1 << 4);
    pub const RANDOM: Self = Self(1 << 5);
    pub const TRACERS: Self = Self(1 << 6);
    /// Velocities, totals and means.
    pub const FLOW: Self = Self(1 << 7);
    /// The eddy viscosity and diffusivities.
    pub const EDDIES: Self = Self(1 << 8);
    pub const DIFFUSIVE_FLUX: Self = Self(1 << 9);
    /// The built-in diagnostics that rest on ghost values alone.
    pub const DERIVED: Self = Self(1 << 10);
    /// The pressure and the running totals, which are there only for output.
    pub const OUTPUT: Self = Self(1 << 11);
    /// A particle's own variables.
    pub const PARTICLE: Self = Self(1 << 12);
    /// The normal to the topography.
    pub const NORMAL: Self = Self(1 << 13);
    /// The adjustable parameters and the auxiliary fields, which a program sets.
    pub const SETTINGS: Self = Self(1 << 14);

    pub const COORDINATES: Self = Self::along(0).and(Self::along(1)).and(Self::along(2));
    pub const POSITION: Self = Self::COORDINATES.and(Self::GRID);
    pub const FIELDS: Self = Self::TRACERS.and(Self::FLOW);
    /// All that a tendency may depend on.
    pub const STEPPED: Self = Self::FIELDS
        .and(Self::EDDIES)
        .and(Self::DIFFUSIVE_FLUX)
        .and(Self::DERIVED)
        .and(Self::PARTICLE)
        .and(Self::SETTINGS);
    /// All that changes with the solution.
    pub const STATE: Self = Self::STEPPED.and(Self::OUTPUT);

    /// The position along one axis.
    pub const fn along(axis: usize) -> Self {
        Self(1 << axis)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn any_of(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn at_most(self, allowed: Self) -> bool {
        self.0 & !allowed.0 == 0
    }

    pub fn axes(self) -> impl Iterator<Item = usize> {
        (0..3).filter(move |axis| self.any_of(Self::along(*axis)))
    }
}
