export VIDEO ?= sample_videos/plaza.mp4
PYTHON_TOOLS = target/python/bin

.PHONY: demo test build lint bench deb samples packages

demo: build ## Separate a sample into plaza_separated/
	target/release/reprocs separate sample_videos/plaza.mp4 --train 200 --overwrite

test: ## Run every test
	@scripts/system-packages libtiff-tools strace
	cargo test --release --locked

build: packages ## Build target/release/reprocs
	cargo build --release --locked

lint: packages $(PYTHON_TOOLS)/mypy ## Check the form of all the source
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(PYTHON_TOOLS)/ruff check --no-cache --line-length 120 scripts
	$(PYTHON_TOOLS)/mypy --strict --cache-dir target/mypy scripts/bench.py
	$(PYTHON_TOOLS)/shellcheck .ci/run scripts/batch.slurm scripts/package-deb scripts/system-packages

bench: build $(PYTHON_TOOLS)/mypy ## Time reprocs beside OpenCV and FFmpeg: make bench VIDEO=clip.mp4
	$(PYTHON_TOOLS)/python scripts/bench.py "$$VIDEO"

deb: build ## Make a Debian package in target/
	scripts/package-deb

samples: packages ## Render sample_videos/ again
	cargo run --release --locked --example render_samples -- sample_videos

packages: ## Install the system packages that are missing
	@scripts/system-packages

$(PYTHON_TOOLS)/mypy: scripts/requirements.txt
	@scripts/system-packages python3-venv
	python3 -m venv target/python
	$(PYTHON_TOOLS)/pip install --quiet --requirement $<
	touch $@
