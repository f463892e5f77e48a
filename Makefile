PYTHON ?= python$(shell cat .python-version)
TEACHER_PYTHON ?= python3.12
BIN := .venv/bin

.PHONY: bench demo test

demo: .venv/.samples
	$(BIN)/python tools/gallery.py --out=out/gallery.png

bench: .venv/.samples
	$(BIN)/python -m benchmarks

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

# One stamp for each extra, so that a change to the dependencies installs them again.
.venv/.samples .venv/.dev: .venv/.%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# The shape network's teacher, which cannot share an environment with TensorFlow. Later releases
# of MediaPipe come without its models, and this one has no build past Python 3.12.
.venv-teacher:
	$(TEACHER_PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet mediapipe==0.10.21 tqdm
