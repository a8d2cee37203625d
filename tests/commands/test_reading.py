import pytest

from midcourse.workspace.commands.reading import matches_prefix, read_command


def lines(text):
    """One command a line; ⏎ stands for a line break inside one."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("CDPATH", raising=False)
    for name in "src/a.py", "flags/-delete", "links/f":
        (tmp_path / "work" / name).parent.mkdir(parents=True)
        (tmp_path / "work" / name).touch()
    (tmp_path / "work/links/out").symlink_to(tmp_path)
    return tmp_path / "work"


READ_ONLY = r"""
    ls
    ls -la src 2>&1 | head -20
    cat src/a.py ./src/../README.md "my notes é.txt"
    wc -l src/*.py
    cd src && grep -rn "/api/v1$" . --include='*.py'
    rg -n -g '*.py' 'def \w+\(' src 2>/dev/null || echo none
    grep -A3 -e foo -e bar src/a.py | sort | uniq -c | cut -d / -f1
    git status --short; git diff HEAD~1 -- src⏎git --no-pager log --oneline -5
    git log --format='%h %s' @{u}..HEAD
    git branch -a
    find . -name '*.py' -not -path './.git/*' \( -type f -o -type l \)
    sed -n '10,20p;/^def/p' src/a.py
    echo git push
    grep "git push" README.md
"""

NOT_READ_ONLY = r"""
    rm f
    ./ls
    ls; rm f
    ls⏎rm f
    ls & rm f
    ls &
    ls > f
    ls >> /dev/nullx
    ls >& f
    ls 2>/dev/null ..
    ls | tee f
    cat < /etc/passwd
    cat <<END⏎$(rm f)⏎END
    cat $(rm f)
    cat `rm f`
    echo "$(rm f)"
    echo "`rm f`"
    echo $HOME
    echo $[x]
    cat <(rm f)
    PAGER=evil git log
    ls() { rm f; }; ls
    (rm f)
    cat /etc/passwd
    cat ../f
    cat .\./f
    cat .\⏎./f
    cat ~/.ssh/id_rsa
    cat {.,x}./f
    cat .*/f
    cat [.][.]/f
    cat links/out/f
    cat links/*
    cat links/out/../work/../f
    cd links && cat out/f
    cd .. && ls
    cd; ls
    cd src && git status
    cd flags && find *
    find . -delete
    find . -exec rm {} +
    find . -fprint f
    find -L .
    find / -name x
    grep -R x .
    grep -f /etc/passwd .
    grep -e x /etc/passwd
    rg --files /etc
    rg --pre evil x
    sed -i s/a/b/ f
    sed -n 'w f' g
    sed -n '1e rm f' g
    sed -n 1p -i f
    sort -o f g
    sort -ro f g
    sort --out=f g
    uniq f g
    tail -f log
    git -c core.pager=evil log
    git diff --output=f
    git diff --ext-diff
    git diff /etc/passwd f
    git grep -Oevil x
    git branch new
    git branch -D main
    git stash
    git remote add x y
    ls 'unclosed
"""

IRREVERSIBLE = r"""
    git push
    /usr/bin/git -C sub -c a=b push --force origin main
    git "pu"sh
    git >log push
    git add -A && git commit -m x && git push 2>&1 | tail
    if true; then for r in a b; do git push $r; done; fi
    echo "$(git push)"
    TOKEN=x env -u A B=1 sudo -u me timeout 5 npm publish
    ls | xargs -n1 git push origin
    bash -lc 'cd x; sh -c "cargo +nightly publish"'
    eval "git push"
    bash <<END⏎git push⏎END
    echo 'git push' | sh
    find . -name '*.whl' -exec twine upload {} \;
    python -m twine upload dist/*
    uv run twine upload dist/*
    npx wrangler@3 deploy
    npm run deploy:prod
    make build deploy
    bash scripts/deploy.sh
    python send_invoices.py
    docker push image
    kubectl -n prod apply -f x.yml
    terraform apply
    gh pr create --fill
    aws ses send-email
    mail -s hi a@example.invalid < body
    curl -X POST https://example.invalid/hook
    curl -sd @f http://localhost@example.invalid/
    rsync -a dist/ host:/srv
    rsync -a dist/ host:/srv --exclude .git
    gsutil -m cp -r dist gs://bucket
    gcloud beta run deploy app
    make test deploy
    make install push
    mvn clean install deploy
    ./gradlew :lib:publishToSonatype
    npm run release
    bundle exec rake release
    npx semantic-release
    docker-compose push
    gh run rerun 3
    gh api repos/a/b/issues -f title=x
    gh api graphql -f query='mutation { x }'
    curl -XDELETE https://example.invalid/1
    aws s3 sync dist s3://bucket
    rclone sync dist remote:site
    ssh -p 22 host sudo -u app git push
    docker run --rm -v a:b image npm publish
    pnpm changeset publish
    pnpm --filter web run deploy
    yarn workspace web deploy
    npx turbo run deploy
    make -C site -j 4 deploy
    env $(cat .env | xargs) npm publish
    sudo $FLAGS git push
    aws-vault exec prod terraform apply
    mise exec node@20 -- npm publish
    direnv exec . git push
    docker-compose run web npm publish
    docker run -m 1g image npm publish
    svn -m message commit
    npm run deploy:test
    make publish-test
    ./deploy-test.sh
    make deploy-$STAGE
    make deploy.prod
    rake deploy:site[prod]
    yarn workspaces foreach -A run publish
    task -f deploy
    aws s3 sync dist "$BUCKET"
    aws --profile p --region r --output json s3 cp f s3://b
    rclone deletefile remote:f
    rclone bisync d remote:d
    curl --negotiate -u : -X POST $URL
    curl -gX DELETE https://example.invalid/1
    curl -X "$METHOD" https://example.invalid/1
    gh api repos/a/b/issues -f body='try curl -X GET'
    gh api graphql -f query='query A { a } mutation B { b }' -f operationName=B
    go run github.com/goreleaser/goreleaser@latest release
    python send-notes.py
    npm run publish:notes
    pnpm recursive publish
"""

REVERSIBLE = r"""
    git commit -m "git push"
    git stash push
    git push --dry-run
    npm install deploy
    npm test
    python -m pytest -k deploy
    cat > notes <<END⏎git push⏎END
    vim deploy.sh
    chmod +x deploy.sh
    find . -name deploy.sh -newer f
    gh pr view 3
    kubectl get pods
    curl -fsSL https://example.invalid/
    curl -X POST -d a=1 http://localhost:3000/items
    rsync -a host:/srv dist/
    gsutil cp gs://bucket/f .
    make release
    cargo build --release
    mvn clean install
    ./gradlew publishToMavenLocal
    npm run test:deploy
    git push -n
    git --no-pager stash push
    npm view release
    pnpm --filter web add push-js
    npm run build -- --mode release
    npm run deploy:check
    yarn vitest run deploy.test.ts
    make -n deploy
    make -C deploy test
    ./gradlew :deploy:build --tests pushTest
    cargo run --bin mail list
    uv run ruff check deploy.py
    timeout 60 pytest tests/mail -x
    xargs grep mail src
    python -m py_compile deploy.py
    python send_test.py
    bash -n deploy.sh
    kubectl apply --dry-run=server -f x.yml
    gh config set editor vim
    gh api -X GET search/issues -f q=x
    aws s3 cp s3://bucket/f .
    curl -G -d q=1 https://example.invalid/
    http POST :8000/items a=1
    rclone ls remote:site
    ansible-playbook --syntax-check site.yml
    python -u -m pytest tests/mail -x
    aws s3 cp s3://bucket/f $TMPDIR
    gh api graphql -f query='query { viewer { login } }'
"""


@pytest.mark.parametrize("command", lines(READ_ONLY))
def test_plain_readers_are_read_only(root, command):
    assert read_command(command, root).read_only


@pytest.mark.parametrize("command", [*lines(NOT_READ_ONLY), "", "ls\rrm f", "cat 'a\0'"])
def test_anything_that_could_write_run_or_look_outside_is_not_read_only(root, command):
    assert not read_command(command, root).read_only


@pytest.mark.parametrize("command", lines(IRREVERSIBLE))
def test_irreversible_work_is_recognised_and_gets_no_prefix(root, command):
    reading = read_command(command, root)
    assert reading.irreversible
    assert reading.prefix is None


@pytest.mark.parametrize("command", lines(REVERSIBLE))
def test_lookalikes_are_not_called_irreversible(root, command):
    assert read_command(command, root).irreversible is None


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("npm install left-pad 2>&1", "npm install"),
        ("git commit -m 'a; b\n\n$(c)'", "git commit"),
        ("npm run dev -- --port 3000", "npm run dev"),
        ("docker compose up -d", "docker compose up"),
        ("uv run pytest -x", "uv run pytest"),
        ("python -m pip install -e '.[dev]'", "python -m pip install"),
        ("python manage.py runserver", "python manage.py"),
        ("pytest -x", "pytest"),
        *((command, None) for command in ("bash -c ls", "python -c 1", "sudo make install", "rm -rf x", "git -C x gc")),
        *((command, None) for command in ("npm i && npm test", "A=1 make x", "uv run python -c 1", "npm", "curl x")),
    ],
)
def test_a_prefix_names_one_kind_of_work(root, command, prefix):
    assert read_command(command, root).prefix == prefix
    assert prefix is None or matches_prefix(command, prefix)


@pytest.mark.parametrize(
    "command",
    lines(
        r"""
        npm installx
        npm
        npm install; rm f
        npm install⏎rm f
        npm install && rm f
        npm install | sh
        npm install &
        npm install $(rm f)
        npm install "`rm f`"
        npm install <(rm f)
        npm install > f
        npm install 2>&1 > f
        npm install ${x:=y}
        npm install\⏎x
        NODE_OPTIONS=x npm install
        ./npm install
        """
    ),
)
def test_a_prefix_carries_nothing_else(command):
    assert not matches_prefix(command, "npm install")
