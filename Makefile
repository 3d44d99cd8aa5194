export VIDEO ?= sample_videos/plaza.mp4
PYTHON_TOOLS = target/python/bin

.PHONY: demo test build lint bench deb wheel python samples weights packages

demo: build ## Separate a sample into plaza_separated/
	target/release/reprocs separate sample_videos/plaza.mp4 --overwrite

test: python ## Run every test
	@scripts/system-packages libtiff-tools strace python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good
	cargo test --release --locked
	$(PYTHON_TOOLS)/python -B -m pytest --quiet -p no:cacheprovider python/tests

build: packages ## Build target/release/reprocs
	cargo build --release --locked

lint: packages $(PYTHON_TOOLS)/mypy ## Check the form of all the source
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(PYTHON_TOOLS)/ruff check --no-cache python scripts tests training
	$(PYTHON_TOOLS)/ruff format --no-cache --check python training
	$(PYTHON_TOOLS)/mypy python/reprocs.pyi scripts/bench.py tests/cli/rtsp_server.py training
	$(PYTHON_TOOLS)/shellcheck .ci/run scripts/batch.slurm scripts/package-deb scripts/system-packages

bench: build python target/dvr-scan/bin/dvr-scan ## Time reprocs beside OpenCV, DVR-Scan and FFmpeg: make bench VIDEO=clip.mp4
	$(PYTHON_TOOLS)/python scripts/bench.py "$$VIDEO"

deb: build ## Make a Debian package in target/
	scripts/package-deb

wheel: packages $(PYTHON_TOOLS)/mypy ## Make the Python package in target/wheels/
	rm -rf target/wheels
	$(PYTHON_TOOLS)/maturin build --release --manifest-path python/Cargo.toml --out target/wheels

python: wheel ## Install it in target/python/
	$(PYTHON_TOOLS)/pip install --quiet --force-reinstall --no-deps target/wheels/*.whl

samples: packages ## Render sample_videos/ again
	cargo run --release --locked --example render_samples -- sample_videos

weights: packages target/training-tools/bin/python ## Train the network again: make weights CLIPS=folder
	cargo build --release --locked --example training_loop
	target/training-tools/bin/python -B training/train.py $${CLIPS:+"$$CLIPS"}

packages: ## Install the system packages that are missing
	@scripts/system-packages

target/training-tools/bin/python: training/environment.yml
	micromamba create --yes --quiet --prefix "$(CURDIR)/target/training-tools" --file $<
	touch $@

# It needs an older OpenCV than the other tools.
target/dvr-scan/bin/dvr-scan:
	@scripts/system-packages python3-venv libgl1 libglib2.0-0
	python3 -m venv target/dvr-scan
	target/dvr-scan/bin/pip install --quiet dvr-scan==1.8.2.1

$(PYTHON_TOOLS)/mypy: scripts/requirements.txt
	@scripts/system-packages python3-venv
	python3 -m venv target/python
	$(PYTHON_TOOLS)/pip install --quiet --requirement $<
	touch $@
