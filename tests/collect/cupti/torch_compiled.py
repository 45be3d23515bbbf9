"""A small model under torch.compile, which makes Triton kernels of it."""

import torch

model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.GELU(), torch.nn.LayerNorm(512))
compiled = torch.compile(model.cuda())
batch = torch.ones(16384, 512, device="cuda")
with torch.no_grad():
    for _ in range(3):
        compiled(batch)
torch.cuda.synchronize()
