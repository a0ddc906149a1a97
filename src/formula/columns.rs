//! The functions of a whole column of water that are built from its integrals.

use super::expression::{Expression, Kind, Variable};
use super::operator::Operator::{Abs, And, GreaterOrEqual, Less, Sign};

const Z: usize = 2;

impl Expression {
    pub(super) fn integral_from_bottom(&self) -> Self {
        self.within(Kind::ColumnIntegral) - self.within(Kind::IntegralFromTop)
    }

    /// How far down from the top of the water this first differs from its top value by `difference`.
    /// It is linear between the cell centres, and if it never differs that much, all the water counts.
    pub(super) fn mixed_layer_depth(&self, difference: &Self) -> Self {
        let (thickness, fluid) = (Self::from(Variable::Spacing(Z)), Self::from(Variable::Fluid));
        // A cell's own half is in the integral, so the count of those above it is whole without that.
        let is_first = |marked: &Self| {
            let count = (marked / &thickness).within(Kind::IntegralFromTop) - marked / 2.0;
            count.binary(Less, 0.5)
        };
        let is_top = is_first(&fluid);
        let top_value = (self / &thickness).only_if(&is_top, 0.0).within(Kind::ColumnIntegral);
        let change = self - top_value;
        let differs = change.unary(Abs).binary(GreaterOrEqual, difference);
        // Each cell stands for the water between its centre and the one above.
        let above = change.shifted(Z, 2);
        let share =
            ((change.unary(Sign) * difference - &above) / (&change - &above)).clamped(0.0, 1.0);
        let is_under_water = (1.0 - &is_top).binary(And, fluid.shifted(Z, 2));
        let upper = (thickness.shifted(Z, 1) * share.only_if(&differs, 1.0))
            .only_if(is_under_water, &thickness / 2.0);
        let is_open_below = Self::from(0.0).on_wall(Z, false, fluid).shifted(Z, -1);
        let lower = (1.0 - &differs) * (1.0 - &is_open_below) * &thickness / 2.0;
        let mixed = ((upper + lower) / &thickness).only_if(is_first(&differs), 0.0);
        mixed.within(Kind::ColumnIntegral)
    }
}
