// pcvr retrieve: name each record by its nearest neighbours in a labelled reference.
#include "pcvr/classification.hpp"

namespace pcvr {
namespace {

struct Retrieve {
    ClassificationOptions options;
    cli::Paths reference;
    cli::LabelOptions labels;
    cli::Path saved;

    void add_options(CLI::App& command) {
        options.add_to(command);
        command.add_option("-r,--reference", reference, "Labelled fragments or genomes")->required()->type_name("FILE");
        labels.add_to(command);
        command.add_option("--save", saved, "Keep the embedded reference as a model for classify and evaluate")
            ->type_name("FILE");
    }

    void run(const dnavit::MpiSession& ranks) {
        const Inference& inference = options.inference;
        const cli::Paths inputs = labels.files(reference);
        cli::require_files_for_ranks(ranks, inputs);
        Classification outputs(options, ranks, inputs, saved);
        std::optional<dnavit::OutputFile> file;
        if (!saved.empty() && ranks.rank() == 0)
            file.emplace(cli::open_output(saved, inference.sequences, inference.inputs(inputs)));

        const auto retriever = [&] {
            const auto encoder = inference.load(ranks.local_rank());
            return encoder->retriever(labels.read(reference, ranks.rank() == 0), inference.compute.precision);
        }();
        if (file) retriever->save(*file);
        outputs.write(*retriever);
    }
};

}  // namespace

void add_retrieve(CLI::App& program) {
    cli::add_command<Retrieve>(
        program, "retrieve", "Name each sequence by its nearest neighbours in your own reference",
        "pcvr retrieve contigs.fasta.gz --reference genomes/*.fna.gz --taxonomy lineages.tsv -o calls.tsv");
}

}  // namespace pcvr
