# All that Kernhone needs, from conda-forge: for a user without root, or on any Linux.
#   micromamba create -f environment.yml    (or mamba, or conda env)
#   micromamba run -n kernhone pip install .
# pip brings NVIDIA's parts. For HIP, set ROCM_PATH to a folder that has its include/hip.
name: kernhone
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - git
  # To build it
  - c-compiler
  - cxx-compiler
  - gcc=15 # the newest that CUDA 13 takes
  - cmake>=3.22
  - ninja
  - pkg-config
  - elfutils
  - jansson
  - liblzma-devel
  - libsqlite
  - pcre2
  - xxhash
  - zlib
  - zstd
  # The emulator, the probes and the learned optimisations
  - clang=22
  - clangxx=22
  - lld=22
  - llvm-tools=22
  - llvmdev=22
  # The bridge's gRPC runner
  - libnghttp2
  - libprotobuf
