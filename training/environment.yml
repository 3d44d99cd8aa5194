channels: [conda-forge]
dependencies: [python=3.11, pytorch-cpu=2.13, py-opencv=5.0, av, numpy]
