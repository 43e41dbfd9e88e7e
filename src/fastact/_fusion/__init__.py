"""From formulas to programs: expression graphs, their derivatives, and register allocation."""
