"""What a job would ask of an H100, worked out on a machine that has none.

`recording` runs the job on the CPU along the accelerator's route, and `loops` counts its loops' trips meanwhile. Those
two need only JAX. `compiling` then passes each program through XLA's GPU compiler, `hlo` reads what it made, and
`model` turns that into a time.
"""
