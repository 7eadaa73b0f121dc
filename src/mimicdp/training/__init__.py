"""Model, sampler, two engines and one loop."""
