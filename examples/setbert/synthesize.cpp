// setbert synthesize: samples of simulated reads whose true lineages are known.
#include <cctype>
#include <set>

#include <dnavit/bio/communities.hpp>
#include <dnavit/bio/primers.hpp>
#include <dnavit/io/labelled_sequences.hpp>
#include <dnavit/io/output_folder.hpp>
#include <dnavit/io/table_communities.hpp>

#include "common/label_options.hpp"
#include "setbert/commands.hpp"

namespace setbert {
namespace {

struct Synthesize {
    cli::Paths reference;
    cli::LabelOptions labels;
    cli::Path table;
    cli::Path table_taxonomy;
    cli::Path output;
    std::string primers = "515F/806R";
    cli::Index samples = 10;
    cli::Index reads = 1000;
    dnavit::ReadSimulation simulation{.min_length = 150, .max_length = 150};
    cli::Compute compute;

    void add_options(CLI::App& command) {
        const auto add_file = [&command](const std::string& name, auto& path, const std::string& help) {
            return command.add_option(name, path, help)->type_name("FILE");
        };
        const auto add_number = [&command](const std::string& name, auto& value, double low, double high,
                                           const std::string& help) {
            return command.add_option(name, value, help)->check(cli::between(low, high))->capture_default_str();
        };
        add_file("reference", reference, "FASTA, full-length or trimmed")->required();
        labels.add_to(command);
        CLI::Option* counts =
            add_file("--table", table, "Counts of real samples to imitate (default: random communities)");
        counts->needs(
            add_file("--table-taxonomy", table_taxonomy, "The lineages of the table's features")->needs(counts));
        cli::add_output(command, output, "A new folder for the samples and their true lineages")
            ->type_name("DIR")
            ->required();
        command.add_option("--primers", primers, "To cut a full-length reference: two names or sequences")
            ->capture_default_str();
        add_number("--samples", samples, 1, 1e5, "How many random communities")->excludes(counts);
        add_number("--reads", reads, 1, 1e7, "In each sample");
        add_number("--length", simulation.max_length, 1, 1e6, "Of each read, unless its amplicon is shorter");
        add_number("--substitution-rate", simulation.substitution_rate, 0, 0.5, "For each base");
        add_number("--indel-rate", simulation.indel_rate, 0, 0.5, "For each base");
        command.add_option("--seed", compute.seed, "Of every random choice");
        compute.add_quiet_to(command);
    }

    void run() {
        simulation.min_length = simulation.max_length;
        const dnavit::PrimerPair pair = dnavit::parse_primers(primers);
        dnavit::OutputFolder folder(output);
        dnavit::OutputFile truth =
            cli::open_output(folder / "taxonomy.tsv", reference, labels.files({table, table_taxonomy}));
        const dnavit::LabelledSequences labelled = labels.read(reference, false);
        const std::vector<std::string> amplicons = amplicons_of(labelled, pair);
        std::vector<std::vector<std::int32_t>> classes(amplicons.size());
        for (std::size_t i = 0; i < classes.size(); ++i) {
            if (!amplicons[i].empty()) classes[i] = labelled.records[i].classes;
        }
        const dnavit::ReferenceIndex index(classes);
        const dnavit::TableCommunities real = read_real(labelled.taxonomy);
        const std::vector<std::string> names = file_names(real);

        const std::atomic<bool>& interrupted = cli::catch_interrupt();
        truth.write("Feature ID\tTaxon\tReference\n");
        for (std::size_t i = 0; i < names.size(); ++i) {
            dnavit::Random random = dnavit::Random(compute.seed).fork(i);
            const dnavit::Community community = table.empty() ? random_community(index, random) : real.communities[i];
            const dnavit::SyntheticSample made = synthesize_sample(
                names[i], amplicons, draw_references(index, community, reads, random), simulation, random);
            if (made.sources.empty()) cli::warn("the sample '{}' has no reads of a taxon in the reference", names[i]);
            write(made, labelled, folder / (names[i] + ".fasta"), truth);
            if (interrupted) throw dnavit::Interrupted("interrupted; nothing was written");
        }
        truth.commit();
        folder.commit();
        compute.say("Wrote {} samples and taxonomy.tsv to {}", names.size(), output.string());
    }

    [[nodiscard]] std::vector<std::string> amplicons_of(const dnavit::LabelledSequences& labelled,
                                                        const dnavit::PrimerPair& pair) const {
        std::vector<std::string> amplicons;
        amplicons.reserve(labelled.records.size());
        for (const dnavit::LabelledSequence& record : labelled.records) amplicons.push_back(record.bases.text());
        const dnavit::ExtractionCounts counts = extract_amplicons(amplicons, pair);
        compute.say("Reference: {} cut to {}, {} taken as trimmed, {} without the region, {} without a lineage",
                    counts.cut, primers, counts.unchanged, counts.dropped, labelled.unlabelled);
        return amplicons;
    }

    [[nodiscard]] dnavit::TableCommunities read_real(const dnavit::Taxonomy& taxa) const {
        if (table.empty()) return {};
        dnavit::TableCommunities real = read_table_communities(table, dnavit::read_lineage_table(table_taxonomy), taxa);
        if (real.unplaced_reads > 0)
            compute.say("Table: {} reads of no taxon in the reference were left out", real.unplaced_reads);
        return real;
    }

    /// Fit for a file's name and for the first word of a FASTA header.
    [[nodiscard]] std::vector<std::string> file_names(const dnavit::TableCommunities& real) const {
        std::vector<std::string> names = real.samples;
        while (table.empty() && std::ssize(names) < samples) {
            names.push_back(fmt::format("sample{:0{}}", names.size() + 1, std::to_string(samples).size()));
        }
        const auto is_unsafe = [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '.' && c != '-'; };
        std::set<std::string> taken;
        for (std::string& name : names) {
            std::ranges::replace_if(name, is_unsafe, '_');
            if (name.starts_with('.') || name.starts_with('-')) name.front() = '_';
            if (taken.insert(name).second) continue;
            throw dnavit::InputError(table.string(), fmt::format("two samples would be written to {}.fasta", name));
        }
        return names;
    }

    static void write(const dnavit::SyntheticSample& made, const dnavit::LabelledSequences& labelled,
                      const cli::Path& path, dnavit::OutputFile& truth) {
        dnavit::OutputFile fasta(path);
        const dnavit::Sample& sample = made.sample;
        for (std::size_t read = 0; read < sample.reads.size(); ++read) {
            const dnavit::LabelledSequence& source = labelled.records[static_cast<std::size_t>(made.sources[read])];
            const dnavit::Taxon taxon = dnavit::deepest_taxon(source.classes).value_or(dnavit::Taxon());
            fasta.write(fmt::format(">{}\n{}\n", sample.read_id(read),
                                    sample.sequences[static_cast<std::size_t>(sample.reads[read].sequence)]));
            truth.write(fmt::format("{}\t{}\t{}\n", sample.read_id(read),
                                    labelled.taxonomy.format(taxon.rank, taxon.id), source.id));
        }
        fasta.commit();
    }
};

}  // namespace

void add_synthesize(CLI::App& program) {
    cli::add_command<Synthesize>(
        program, "synthesize", "Simulate samples whose true lineages are known",
        "setbert synthesize reference.fasta --taxonomy taxonomy.tsv --samples 20 -o synthetic");
}

}  // namespace setbert
