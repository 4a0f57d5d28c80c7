// What survives a kill, an interrupt, a full disk, a closed pipe, divergence and a careless output path.
#include <dnavit/io/model_file.hpp>

#include "programs/mishaps.hpp"
#include "programs/tiny_study.hpp"

namespace dnavit::test {
namespace {

/// Every command that trains, without its steps and output.
std::vector<std::string> tiny_trainings() {
    const std::string common = " --batch-size 2 --threads 1";
    const std::string of_pcvr = " sequences.fasta -k 3 --width 32 --depth 1" + common;
    const std::string of_setbert = " sequences.fasta --primers none -k 3 --width 8 --heads 2 --set-depth 1" + common;
    return {"pcvr train" + of_pcvr + " -t taxonomy.tsv",
            "pcvr pretrain" + of_pcvr,
            "setbert train" + of_setbert + " -t taxonomy.tsv --group-size 4 --set-size 7",
            "setbert pretrain-reads" + of_setbert + " --read-depth 1 --length 30",
            "setbert pretrain" + of_setbert + " -t taxonomy.tsv --reads 8",
            "setbert fit --table counts.tsv --sequences sequences.fasta --metadata metadata.tsv --column state "
            "-m classifier.safetensors --set-size 7 --freeze none --folds 0" +
                common};
}

/// A run that is about to replace an earlier model.
struct ThreatenedRun : TinyStudy {
    std::string command;
    std::string start = command + " -o model";
    std::string resume = start + " --resume";
    std::string unbroken;

    explicit ThreatenedRun(const std::string& training) : command(training + " --steps 6") {
        expect(0, "Wrote model", start);
        unbroken = read("model");
        write("model", "earlier");
    }

    [[nodiscard]] Json saved_step() const {
        return ModelFile(path() / "model.checkpoint", "checkpoint").read("step", std::identity());
    }

    /// The run fails, and no file changes, appears or goes.
    void expect_harmless(int status, const std::string& message, const std::string& line,
                         const mishap::Mishap& fault = nullptr) const {
        const auto before = snapshot();
        expect(status, message, line, fault);
        CAPTURE(line);
        CHECK(snapshot() == before);
    }

    void expect_finished(const std::string& line, const mishap::Mishap& fault = nullptr) const {
        expect(0, "", line, fault);
        CAPTURE(line);
        CHECK(bool(read("model") == unbroken));
        CHECK_FALSE(has("model.checkpoint"));
        write("model", "earlier");
    }
};

TEST_CASE("training that is stopped after every step ends as an unbroken run", "[faults]") {
    const ThreatenedRun job(GENERATE(from_range(tiny_trainings())));
    for (int step = 0; const int signal : {SIGINT, SIGTERM, SIGHUP, SIGINT, SIGINT}) {
        job.expect(130, fmt::format("after step {} of 6; run the same command with --resume", ++step), job.resume,
                   mishap::signalled(signal));
        CHECK(job.saved_step() == step);
        CHECK(job.read("model") == "earlier");
    }
    job.expect_harmless(1, "add --resume", job.start);
    job.expect_finished(job.resume);
}

TEST_CASE("a kill or a full disk leaves the earlier model and checkpoint", "[faults]") {
    const ThreatenedRun job(GENERATE(from_range(tiny_trainings())));
    job.expect(130, "", job.start, mishap::signalled(SIGINT));
    // The fault strikes the next checkpoint, or else the model.
    for (const std::string& line : {job.resume + " --checkpoint-every 0", job.resume}) {
        job.expect_harmless(1, "cannot write: No space left on device", line, mishap::full_disk());
        job.expect_harmless(1, "cannot write: File too large", line, mishap::limited(RLIMIT_FSIZE, 4096));
        for (const std::uint32_t call : {mishap::syncing, mishap::renaming}) {
            job.expect(mishap::killed, "", line, mishap::killed_at(call));
            CHECK(job.saved_step() == 1);
            CHECK(job.read("model") == "earlier");
        }
    }
    job.expect(mishap::killed, "", job.resume + " --checkpoint-every 0", mishap::killed_at(mishap::removing));
    CHECK(job.saved_step() == 5);
    CHECK(bool(job.read("model") == job.unbroken));
    job.write("model", "earlier");
    job.expect_finished(job.resume);
}

TEST_CASE("training goes on without its messages, and fails without its output", "[faults]") {
    const ThreatenedRun job(GENERATE(from_range(tiny_trainings())));
    for (const auto fault : {mishap::closed, mishap::full, mishap::unread}) {
        job.expect_finished(job.start, fault(STDERR_FILENO));
    }
    job.expect_finished(job.start, mishap::signalled(SIGHUP, true));

    const std::string piped = job.command + " -o -";
    job.expect_harmless(128 + SIGPIPE, "", piped, mishap::unread(STDOUT_FILENO));
    job.expect_harmless(1, "standard output: cannot write", piped, mishap::closed(STDOUT_FILENO));
    job.expect_harmless(1, "/dev/full: cannot write: No space left", job.command + " -o /dev/full");
    job.expect_harmless(130, "keeps no checkpoint\n", piped, mishap::signalled(SIGINT));
}

TEST_CASE("a run that diverges keeps the earlier model and a sound checkpoint", "[faults]") {
    const TinyStudy study;
    study.write("model", "earlier");
    study.expect(1, "training diverged at step",
                 GENERATE(from_range(tiny_trainings())) +
                     " -o model --steps 100 --learning-rate 10 --weight-decay 10 --checkpoint-every 0");
    CHECK(study.read("model") == "earlier");
    CHECK_NOTHROW(ModelFile(study.path() / "model.checkpoint", "checkpoint").require_finite());
}

TEST_CASE("a checkpoint does not resume from another starting model", "[faults]") {
    const TinyStudy study;
    const std::string train = "pcvr train sequences.fasta -t taxonomy.tsv --batch-size 2 --steps 3 --resume --init ";
    study.expect(0, "", train + "pcvr.safetensors -o other");
    study.expect(130, "", train + "pcvr.safetensors -o model", mishap::signalled(SIGINT));
    study.expect(1, "another run: its starting model", train + "other -o model");
    study.write("moved", study.read("pcvr.safetensors"));
    study.expect(0, "", train + "moved -o model");
    CHECK(bool(study.read("model") == study.read("other")));
}

TEST_CASE("a closed pipe ends a command silently, and leaves none of its other outputs", "[faults]") {
    const TinyStudy study;
    const auto before = study.snapshot();
    const ProcessResult result =
        study.run("pcvr embed sequences.fasta -m pcvr.safetensors -q --html page.html", mishap::unread(STDOUT_FILENO));
    CHECK(result.status == 128 + SIGPIPE);
    CHECK(result.err.empty());
    study.expect(128 + SIGPIPE, "", "pcvr classify sequences.fasta --split bins", mishap::unread(STDOUT_FILENO));
    CHECK(study.snapshot() == before);
}

TEST_CASE("no output of any command may be one of its inputs", "[faults]") {
    const TinyStudy study;
    study.write("reads.fasta", study.read("sequences.fasta"));
    study.write("manifest.tsv",
                fmt::format("sample-id\tabsolute-filepath\ns0\t{}/reads.fasta\n", study.path().c_str()));
    study.write("lineages.tsv", study.read("taxonomy.tsv"));
    study.write("teacher", study.read("pcvr.safetensors"));
    study.write("model.safetensors", study.read("pcvr.safetensors"));
    study.write("config.json", "{}");
    const std::string labelled = " sequences.fasta -t taxonomy.tsv";
    const std::string table = " --table counts.tsv --sequences sequences.fasta";

    // A command, its options that name outputs, and the inputs that it does not spell out.
    const std::vector<std::array<std::string, 3>> commands{
        {"pcvr classify sequences.fasta -m teacher", "-o --windows --html", ""},
        {"pcvr retrieve reads.fasta -m teacher -r" + labelled, "-o --windows --html --save", ""},
        {"pcvr train --init pcvr.safetensors --teacher teacher" + labelled, "-o --html", ""},
        {"pcvr pretrain sequences.fasta --init teacher", "-o --html", ""},
        {"pcvr evaluate -m teacher" + labelled, "-o --html", ""},
        {"pcvr embed -m teacher --html page" + labelled, "-o", ""},
        {"pcvr embed -m teacher" + labelled, "--html", ""},
        {"pcvr image sequences.fasta -m teacher", "-o", ""},
        {"pcvr import teacher --heads 1 --classes taxonomy.tsv", "-o", ""},
        {"pcvr info teacher", "-o", ""},
        {"setbert classify --manifest manifest.tsv -m classifier.safetensors", "-o --counts --html", "reads.fasta"},
        {"setbert train reads.fasta -t taxonomy.tsv --init classifier.safetensors" + table, "-o --html", ""},
        {"setbert pretrain-reads sequences.fasta --init classifier.safetensors", "-o --html", ""},
        {"setbert pretrain --init classifier.safetensors --table counts.tsv --table-taxonomy lineages.tsv" + labelled,
         "-o --html", ""},
        {"setbert evaluate -m classifier.safetensors" + labelled, "-o --html", ""},
        {"setbert fit --manifest manifest.tsv --metadata metadata.tsv --column state -m classifier.safetensors",
         "-o --predictions --html", "reads.fasta"},
        {"setbert predict -m predictor.safetensors" + table, "-o", ""},
        {"setbert explain -m predictor.safetensors --taxonomy taxonomy.tsv" + table, "-o --summary --per-read --html",
         ""},
        {"setbert explain reads.fasta -m predictor.safetensors --classifier classifier.safetensors", "-o", ""},
        {"setbert embed -m classifier.safetensors --html page --metadata metadata.tsv --column state" + table,
         "-o --distances --mds", ""},
        {"setbert embed -m classifier.safetensors --layer read" + labelled, "--html", ""},
        {"setbert import .", "-o", "config.json model.safetensors"},
        {"setbert info classifier.safetensors", "-o", ""}};

    // Each input is named as it is, by a symbolic link or by a hard link, in turn.
    for (const auto& [name, hash] : study.snapshot()) {
        std::filesystem::create_symlink(name, study.path() / ("soft-" + name));
        std::filesystem::create_hard_link(study.path() / name, study.path() / ("hard-" + name));
    }
    const std::array prefixes{"./", "soft-", "hard-"};
    const auto before = study.snapshot();
    std::size_t turn = 0;
    for (const auto& [command, options, implied] : commands) {
        for (const std::string& input : TinyStudy::words_of(fmt::format("{} {}", command, implied))) {
            if (!before.contains(input)) continue;
            for (const std::string& option : TinyStudy::words_of(options)) {
                study.expect(1, "it is an input too",
                             fmt::format("{} {} {}{}{}", command, option, prefixes[turn++ % prefixes.size()], input,
                                         option == "-o" ? "" : " -o new"));
            }
        }
    }
    study.expect(1, "it is an input too", "pcvr pretrain sequences.fasta --init pcvr.checkpoint --resume -o pcvr");
    CHECK(study.snapshot() == before);
}

}  // namespace
}  // namespace dnavit::test
