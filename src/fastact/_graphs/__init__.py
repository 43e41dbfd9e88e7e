"""From formulas to programs: expression graphs, their derivatives, passes and registers."""
